apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: west
spec:
  syncMode: Pull
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: east
spec:
  syncMode: Pull
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  namespace: ml
spec:
  replicas: 2
  selector:
    matchLabels:
      app: app
  template:
    metadata:
      labels:
        app: app
    spec:
      containers:
      - name: app
        image: registry.example.com/ml/app:1.4.0
        resources:
          requests:
            cpu: '2'
            memory: 8Gi
          limits:
            cpu: '2'
            memory: 8Gi
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: app
  namespace: ml
spec:
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    name: app
  failover:
    application:
      decisionConditions:
        tolerationSeconds: 30
      purgeMode: Gracefully
      gracePeriodSeconds: 600
  placement:
    clusterAffinity:
      clusterNames:
      - west
      - east
