apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 1}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: slicing, namespace: ml}
data:
  four: |
    version: v1
    sharing:
      timeSlicing:
        resources: [{name: nvidia.com/gpu, replicas: 4}]
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata: {name: cluster-policy}
spec:
  devicePlugin:
    config: {name: slicing, default: four}
