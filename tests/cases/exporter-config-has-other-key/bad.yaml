apiVersion: v1
kind: ConfigMap
metadata: {name: counters, namespace: gpu-operator}
data:
  dcp-metrics-included.csv: |
    DCGM_FI_DEV_GPU_UTIL, gauge, Utilization.
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata: {name: cluster-policy}
spec:
  dcgmExporter:
    config: {name: counters}
