source: https://github.com/ray-project/kuberay/pull/2536
symptom: A replica is never placed.
cause: One replica to a node, and too few nodes.
mentions:
- replica
