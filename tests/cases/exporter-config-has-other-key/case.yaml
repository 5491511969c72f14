source: https://github.com/NVIDIA/gpu-operator/issues/1616
symptom: The exporter's pod stays in Init.
cause: The operator mounts the key dcgm-metrics.csv, which the ConfigMap lacks.
mentions:
- dcgm-metrics.csv
