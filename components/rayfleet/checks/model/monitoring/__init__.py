"""Readers of the Prometheus Operator's objects."""
