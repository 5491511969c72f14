apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: batch-x0000}
value: 50
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: simulate}
spec:
  schedulerName: volcano
  priorityClassName: batch-x0000
  minAvailable: 2
  minSuccess: 1
  runningEstimate: 2h
  plugins: {ssh: [], svc: [], env: []}
  policies: [{exitCode: 137, action: RestartTask}, {events: [PodFailed], action: AbortJob}]
  tasks:
    - name: launcher
      replicas: 1
      policies: [{event: TaskCompleted, action: CompleteJob}]
      template:
        metadata: {annotations: {example.com/role: launcher}}
        spec:
          restartPolicy: Never
          nodeSelector: {pool: x0000}
          tolerations: [{key: team, value: x0000}]
          containers:
            - name: mpi
              image: registry.example.com/simulate:1
              workingDir: /work
              resources: {requests: {cpu: "2"}}
    - name: rank
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          nodeSelector: {pool: x0000, topology.kubernetes.io/zone: zone-a}
          tolerations: [{key: team, value: x0000}, {key: flaky, operator: Exists, effect: NoExecute, tolerationSeconds: 30}]
          containers:
            - name: mpi
              image: registry.example.com/simulate:1
              ports: [{name: ssh, containerPort: 22}]
              resources: {requests: {cpu: "10", memory: 40Gi}, limits: {cpu: "10", memory: 40Gi}}
