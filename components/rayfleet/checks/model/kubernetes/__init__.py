"""Readers of Kubernetes' own kinds."""
