apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: sleepy
  namespace: ml
spec:
  serveConfigV2: |
    applications:
    - name: sleepy
      import_path: sleepy:app
      route_prefix: /
      runtime_env:
        working_dir: https://artifacts.example.com/sleepy-1.0.zip
      deployments:
      - name: Sleepy
        num_replicas: 6
        ray_actor_options:
          num_cpus: 0
  rayClusterConfig:
    rayVersion: 2.52.0
    headGroupSpec:
      rayStartParams:
        dashboard-host: 0.0.0.0
      template:
        spec:
          containers:
          - name: ray-head
            image: rayproject/ray:2.52.0
            ports:
            - name: gcs-server
              containerPort: 6379
            - name: dashboard
              containerPort: 8265
            - name: client
              containerPort: 10001
            - name: serve
              containerPort: 8000
            resources:
              requests:
                cpu: '2'
                memory: 8Gi
              limits:
                cpu: '2'
                memory: 8Gi
    workerGroupSpecs:
    - groupName: cpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 3
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: ray-worker
            image: rayproject/ray:2.52.0
            resources:
              requests:
                cpu: '2'
                memory: 8Gi
              limits:
                cpu: '2'
                memory: 8Gi
