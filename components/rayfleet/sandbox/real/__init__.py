"""Real nodes: kubelets and containerd in private namespaces, so that pods run in containers."""
