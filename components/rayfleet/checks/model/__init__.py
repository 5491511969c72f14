"""Readers of Kubernetes objects, chart values and AWS inputs. They report no faults."""
