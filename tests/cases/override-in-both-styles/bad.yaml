apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: ml}
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
      - {name: main, image: 'example.com/app:1'}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: app, namespace: ml}
spec:
  resourceSelectors:
  - {apiVersion: apps/v1, kind: Deployment, name: app}
  placement:
    clusterAffinity:
      clusterNames: [east]
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: app, namespace: ml}
spec:
  resourceSelectors:
  - {apiVersion: apps/v1, kind: Deployment, name: app}
  overrideRules:
  - targetCluster:
      clusterNames: [east]
    overriders:
      plaintext:
      - {path: /spec/replicas, operator: add, value: 2}
  targetCluster:
    clusterNames: [east]
