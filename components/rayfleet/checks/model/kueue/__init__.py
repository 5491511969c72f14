"""Kueue's objects, and how a workload goes through them."""
