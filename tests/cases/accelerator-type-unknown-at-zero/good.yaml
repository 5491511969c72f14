apiVersion: ray.io/v1
kind: RayService
metadata: {name: demo, namespace: ml}
spec:
  serveConfigV2: |
    applications:
    - name: app
      import_path: main:app
      deployments:
      - name: Model
        ray_actor_options: {num_gpus: 1, accelerator_type: T4}
  rayClusterConfig:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: ray
            image: rayproject/ray:2.52.0-gpu
            resources:
              limits: {cpu: 4, memory: 8Gi}
    workerGroupSpecs:
    - groupName: work
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {resources: '"{\"accelerator_type:T4\": 1}"'}
      template:
        spec:
          containers:
          - name: ray
            image: rayproject/ray:2.52.0-gpu
            resources:
              limits: {cpu: 4, memory: 8Gi, nvidia.com/gpu: 1}
    enableInTreeAutoscaling: true
