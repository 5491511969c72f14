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
          limits: {volcano.sh/vgpu-number: 1, volcano.sh/gpu-memory: 1024}
      schedulerName: volcano
