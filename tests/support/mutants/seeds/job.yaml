apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {requests.cpu: "12", requests.memory: 40Gi, requests.nvidia.com/gpu: "4", pods: "10"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: sizes}
spec:
  limits:
    - {type: Container, min: {cpu: 100m}, max: {cpu: "8"}, default: {cpu: "4"}, defaultRequest: {cpu: "1"}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: evaluate}
spec:
  completions: 2
  parallelism: 2
  completionMode: Indexed
  backoffLimit: 4
  activeDeadlineSeconds: 7200
  ttlSecondsAfterFinished: 3600
  podFailurePolicy:
    rules: [{action: FailJob, onExitCodes: {containerName: evaluate, operator: In, values: [42]}}]
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: x0000}
      tolerations: [{key: team, value: x0000, effect: NoSchedule}]
      containers:
        - name: evaluate
          image: registry.example.com/evaluate:3.0
          command: [python, evaluate.py]
          resources: {requests: {cpu: "3", memory: 12Gi}, limits: {nvidia.com/gpu: 1}}
