"""Rules on Kubernetes' own kinds and on pod templates, whatever the operator."""
