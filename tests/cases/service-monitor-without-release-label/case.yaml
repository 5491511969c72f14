source: https://github.com/NVIDIA/gpu-operator/issues/363
symptom: Prometheus does not discover the DCGM exporter.
cause: Prometheus selects monitors by a release label, and none for the exporter carries it.
mentions:
- release
