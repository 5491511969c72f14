apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: racks}
spec:
  levels:
  - {nodeLabel: example.com/block}
  - {nodeLabel: example.com/rack}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: gpu}
spec:
  topologyName: racks
  nodeLabels: {pool: gpu}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: gpu
      resources:
      - {name: cpu, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: ml}
spec: {clusterQueue: team}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {pool: gpu, example.com/rack: a}
status:
  allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 1}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: ml
  labels: {kueue.x-k8s.io/queue-name: team}
spec:
  template:
    metadata:
      labels: {app: app}
      annotations: {kueue.x-k8s.io/podset-preferred-topology: example.com/rack}
    spec:
      containers:
      - name: main
        image: example.com/app:1
        resources:
          requests: {cpu: 1}
      restartPolicy: Never
