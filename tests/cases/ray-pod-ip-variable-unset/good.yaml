apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: demo, namespace: ml}
spec:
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
