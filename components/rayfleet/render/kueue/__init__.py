"""Kueue: its chart, its queues and flavors, and the marks that send workloads through it."""
