source: https://github.com/NVIDIA/k8s-device-plugin/issues/1433
symptom: Shared GPUs are not advertised as nvidia.com/gpu.shared.
cause: renameByDefault is under flags, where the plugin ignores it.
mentions:
- renameByDefault
