apiVersion: ray.io/v1
kind: RayService
metadata: {name: ranker}
spec:
  upgradeStrategy: {type: NewCluster}
  rayClusterDeletionDelaySeconds: 60
  excludeHeadPodFromServeSvc: true
  serveConfigV2: "applications: [{name: ranker, import_path: 'ranker:app'}]"
  rayClusterConfig:
    rayVersion: 2.58.0
    headServiceAnnotations: {example.com/team: search}
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          nodeSelector: {pool: x0000}
          tolerations: [{key: team, value: x0000}]
          containers:
            - name: ray-head
              image: rayproject/ray:2.58.0
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources: {limits: {cpu: "4", memory: 16Gi}}
    workerGroupSpecs:
      - groupName: replicas
        replicas: 1
        minReplicas: 1
        maxReplicas: 1
        rayStartParams: {}
        template:
          spec:
            nodeSelector: {pool: x0000}
            tolerations: [{key: team, value: x0000}]
            containers:
              - name: ray-worker
                image: rayproject/ray:2.58.0-gpu
                resources: {limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: 1}}
