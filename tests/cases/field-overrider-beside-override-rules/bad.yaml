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
apiVersion: v1
kind: ConfigMap
metadata:
  name: app
  namespace: ml
  labels:
    app: app
data:
  config.yaml: |
    level: info
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: app
  namespace: ml
spec:
  resourceSelectors:
  - apiVersion: v1
    kind: ConfigMap
    name: app
  placement:
    clusterAffinity:
      clusterNames:
      - west
      - east
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata:
  name: app
  namespace: ml
spec:
  resourceSelectors:
  - apiVersion: v1
    kind: ConfigMap
    name: app
  overrideRules:
  - targetCluster:
      clusterNames:
      - west
    overriders:
      labelsOverrider:
      - operator: add
        value:
          site: west
  overriders:
    fieldOverrider:
    - fieldPath: /data/config.yaml
      yaml:
      - subPath: /key
        operator: add
        value: value
