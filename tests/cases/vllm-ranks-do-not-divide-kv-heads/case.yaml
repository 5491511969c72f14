source: https://github.com/vllm-project/vllm/issues/5951
symptom: Phi-3-medium runs on 2 GPUs and fails on 4.
cause: 4 ranks divide its 40 heads, but not its 10 KV heads.
mentions:
- heads
