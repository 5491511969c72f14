apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: science-x0000}
spec:
  guarantee: {resource: {cpu: "8"}}
  deserved: {cpu: "20", nvidia.com/gpu: "6"}
  capability: {cpu: "30", nvidia.com/gpu: "8"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: vision-x0000}
spec:
  parent: science-x0000
  priority: 10
  reclaimable: true
  guarantee: {resource: {cpu: "4"}}
  deserved: {cpu: "10", nvidia.com/gpu: "4"}
  capability: {cpu: "20", nvidia.com/gpu: "6"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: pretrain}
spec:
  schedulerName: volcano
  queue: vision-x0000
  minAvailable: 3
  maxRetry: 2
  ttlSecondsAfterFinished: 3600
  plugins: {pytorch: [--master=master, --worker=worker, --port=23456]}
  policies: [{event: PodEvicted, action: RestartJob, timeout: 10m}]
  tasks:
    - name: master
      replicas: 1
      policies: [{event: TaskCompleted, action: CompleteJob}]
      template:
        spec:
          restartPolicy: OnFailure
          nodeSelector: {pool: x0000}
          tolerations: [{key: team, value: x0000}]
          containers:
            - name: pytorch
              image: registry.example.com/pretrain:5
              resources: {requests: {cpu: "4", memory: 16Gi}, limits: {nvidia.com/gpu: 1}}
    - name: worker
      replicas: 2
      minAvailable: 2
      maxRetry: 3
      template:
        spec:
          restartPolicy: OnFailure
          nodeSelector: {pool: x0000}
          tolerations: [{key: team, value: x0000}]
          containers:
            - name: pytorch
              image: registry.example.com/pretrain:5
              resources: {requests: {cpu: "5", memory: 20Gi}, limits: {nvidia.com/gpu: 1}}
