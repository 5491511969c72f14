apiVersion: ray.io/v1
kind: RayService
metadata: {name: demo, namespace: ml}
spec:
  serveConfigV2: |
    applications:
    - name: app
      import_path: main:app
      deployments:
      - {name: A, ray_actor_options: {num_cpus: 1}}
  rayClusterConfig:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: ray
            image: rayproject/ray:2.52.0
            resources:
              limits: {cpu: 4, memory: 8Gi}
    workerGroupSpecs:
    - groupName: work
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: ray
            image: rayproject/ray:2.52.0
            resources:
              limits: {cpu: 4, memory: 8Gi}
