source: https://github.com/vllm-project/vllm/issues/52435
symptom: The engine refuses 64 heads on 3 GPUs.
cause: The tensor-parallel size does not divide the attention heads.
mentions:
- heads
