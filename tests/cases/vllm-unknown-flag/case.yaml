source: https://github.com/defilantech/LLMKube/issues/1030
symptom: 'vLLM exits: unrecognized arguments.'
cause: vLLM has no --enable-metrics flag.
mentions:
- --enable-metrics
