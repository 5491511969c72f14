"""Bin packing of pods on nodes and in queues, and of Ray's demands on pods."""
