"""Readers of NVIDIA device plugins and exporters."""
