apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {nvidia.com/gpu.count: '1'}
status:
  allocatable: {cpu: 32, memory: 128Gi, pods: 110, volcano.sh/vgpu-number: 10, volcano.sh/vgpu-memory: 12288}
---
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
        arguments: {deviceshare.VGPUEnable: true}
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
          limits: {volcano.sh/vgpu-number: 2, volcano.sh/vgpu-memory: 2000}
      schedulerName: volcano
