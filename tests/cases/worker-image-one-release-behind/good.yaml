apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: example
  namespace: ml
spec:
  rayVersion: 1.12.0
  headGroupSpec:
    rayStartParams:
      dashboard-host: 0.0.0.0
    template:
      spec:
        containers:
        - name: ray-head
          image: rayproject/ray:1.12.0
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
          image: rayproject/ray:1.12.0
          resources:
            requests:
              cpu: '2'
              memory: 8Gi
            limits:
              cpu: '2'
              memory: 8Gi
