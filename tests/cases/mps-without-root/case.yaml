source: https://github.com/NVIDIA/k8s-device-plugin/issues/1132
symptom: The plugin exits with "using MPS requires --mps-root".
cause: A plain DaemonSet has an MPS config and no MPS root.
mentions:
- mps
