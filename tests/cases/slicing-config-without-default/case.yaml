source: https://github.com/NVIDIA/gpu-operator/issues/412
symptom: GPUs are not shared.
cause: Nothing selects a key.
mentions:
- default
