apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: serving-x0000}
spec: {capability: {cpu: "16", memory: 64Gi}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: shards}
spec: {minMember: 2, queue: serving-x0000, minResources: {cpu: "10", memory: 32Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shards}
spec:
  replicas: 2
  selector: {matchLabels: {app: shards}}
  template:
    metadata:
      labels: {app: shards}
      annotations: {scheduling.k8s.io/group-name: shards}
    spec:
      schedulerName: volcano
      nodeSelector: {pool: x0000}
      tolerations: [{key: team, value: x0000}]
      containers:
        - {name: shard, image: "registry.example.com/shard:7", resources: {requests: {cpu: "5", memory: 16Gi}}}
