source: https://github.com/vllm-project/vllm/issues/8273
symptom: vLLM does not know --port.
cause: The flag and its value are one argument.
mentions:
- port
