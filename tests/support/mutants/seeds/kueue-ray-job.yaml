apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: reserved-x0000}
spec:
  nodeLabels: {pool: x0000}
  nodeTaints: [{key: team, value: x0000, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: company-x0000}
spec:
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: reserved-x0000, resources: [{name: cpu, nominalQuota: "12"}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: ads-x0000}
spec:
  cohortName: company-x0000
  namespaceSelector: {}
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: TryNextFlavor}
  fairSharing: {weight: "2"}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: reserved-x0000
          resources: [{name: cpu, nominalQuota: "4"}, {name: memory, nominalQuota: 64Gi}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: ads}
spec: {clusterQueue: ads-x0000}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: features
  labels: {kueue.x-k8s.io/queue-name: ads, kueue.x-k8s.io/max-exec-time-seconds: "7200"}
spec:
  entrypoint: python features.py
  submissionMode: SidecarMode
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.58.0
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          restartPolicy: Never
          tolerations: [{key: team, value: x0000}]
          containers:
            - {name: ray-head, image: "rayproject/ray:2.58.0", resources: {limits: {cpu: "2", memory: 8Gi}}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 1
        rayStartParams: {num-cpus: "8"}
        template:
          spec:
            tolerations: [{key: team, value: x0000}]
            containers:
              - {name: ray-worker, image: "rayproject/ray:2.58.0", resources: {limits: {cpu: "8", memory: 30Gi}}}
