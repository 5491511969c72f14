source: https://github.com/vllm-project/vllm/issues/37133
symptom: 'vLLM exits with "unrecognized arguments: serve".'
cause: args follow the image's entrypoint, and repeat it.
mentions:
- entrypoint
