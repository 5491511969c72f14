source: https://github.com/ray-project/ray/issues/28215
symptom: Tasks do not see the GPUs that the variable names.
cause: Ray sets CUDA_VISIBLE_DEVICES itself.
mentions:
- CUDA_VISIBLE_DEVICES
