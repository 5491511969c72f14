source: https://github.com/karmada-io/karmada/issues/6951
symptom: Replicas stay on a cluster that is down.
cause: Karmada adds no NoExecute taint by itself, and no ClusterTaintPolicy does.
mentions:
- ClusterTaintPolicy
