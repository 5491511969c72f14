apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: gpu-x0000}
spec:
  nodeLabels: {pool: x0000}
  tolerations: [{key: team, operator: Equal, value: x0000, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: high-x0000}
value: 100
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech-x0000}
spec:
  cohortName: lab-x0000
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: x0000}}
  queueingStrategy: BestEffortFIFO
  preemption:
    reclaimWithinCohort: Any
    withinClusterQueue: LowerPriority
    borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 50}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - name: gpu-x0000
          resources:
            - {name: cpu, nominalQuota: "20", borrowingLimit: "4"}
            - {name: memory, nominalQuota: 80Gi}
            - {name: nvidia.com/gpu, nominalQuota: "4", lendingLimit: "2"}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: speech}
spec: {clusterQueue: speech-x0000}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: transcribe
  labels: {kueue.x-k8s.io/queue-name: speech, kueue.x-k8s.io/priority-class: high-x0000}
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: transcribe
          image: registry.example.com/transcribe:2
          resources: {requests: {cpu: "6", memory: 20Gi}, limits: {nvidia.com/gpu: 1}}
