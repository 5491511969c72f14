"""A real Kubernetes control plane as local processes, with simulated or real nodes."""
