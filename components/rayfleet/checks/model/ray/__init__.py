"""Readers of KubeRay's objects and its operator."""
