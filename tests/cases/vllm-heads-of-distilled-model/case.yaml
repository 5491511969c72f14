source: https://github.com/THU-KEG/AdaptThink/issues/1
symptom: The engine refuses to start.
cause: 28 heads on 8 GPUs.
mentions:
- heads
