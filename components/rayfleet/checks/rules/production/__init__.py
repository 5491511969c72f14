"""Production requirements on Kubernetes objects."""
