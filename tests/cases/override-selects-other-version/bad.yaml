apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: ml}
spec: {interval: 1m}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: app, namespace: ml}
spec:
  resourceSelectors:
  - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, name: app}
  placement:
    clusterAffinity:
      clusterNames: [east]
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: app, namespace: ml}
spec:
  resourceSelectors:
  - {apiVersion: helm.toolkit.fluxcd.io/v2beta1, kind: HelmRelease, name: app}
  overrideRules:
  - targetCluster:
      clusterNames: [east]
    overriders:
      plaintext:
      - {path: /spec/interval, operator: replace, value: 2m}
