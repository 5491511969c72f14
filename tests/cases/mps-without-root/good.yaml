apiVersion: v1
kind: ConfigMap
metadata: {name: plugin, namespace: ml}
data:
  config.yaml: |
    version: v1
    sharing:
      timeSlicing:
        resources: [{name: nvidia.com/gpu, replicas: 4}]
---
apiVersion: apps/v1
kind: DaemonSet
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
        image: nvcr.io/nvidia/k8s-device-plugin:v0.17.0
        env:
        - {name: CONFIG_FILE, value: /config/config.yaml}
        volumeMounts:
        - {name: config, mountPath: /config}
      volumes:
      - name: config
        configMap: {name: plugin}
