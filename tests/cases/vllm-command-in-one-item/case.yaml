source: https://github.com/vllm-project/vllm/issues/4462
symptom: The container cannot start.
cause: The whole command line is one item.
mentions:
- command
