source: https://github.com/vllm-project/vllm/issues/22072
symptom: vLLM exits with "unrecognized arguments".
cause: The image's entrypoint already starts the server, so serve is a stray word.
mentions:
- args
