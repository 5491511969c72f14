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
        image: vllm/vllm-openai:v0.11.2
        args: [Qwen/Qwen3-8B]
        startupProbe:
          httpGet: {path: /health, port: 8000}
          failureThreshold: 90
        resources:
          limits: {nvidia.com/gpu: 1}
