apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, backfill
    tiers:
    - plugins:
      - name: gang
      - name: predicates
      - name: deviceshare
        arguments: {deviceshare.GPUSharingEnable: true}
---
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
      - name: main
        image: example.com/app:1
        resources:
          limits: {volcano.sh/gpu-memory: 1024}
      schedulerName: volcano
