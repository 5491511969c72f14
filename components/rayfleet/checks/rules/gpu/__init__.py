"""Rules on NVIDIA's device plugin, exporter and operator."""
