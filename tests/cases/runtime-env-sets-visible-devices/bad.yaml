apiVersion: ray.io/v1
kind: RayJob
metadata: {name: demo, namespace: ml}
spec:
  entrypoint: python main.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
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
  runtimeEnvYAML: |
    env_vars: {CUDA_VISIBLE_DEVICES: '0'}
