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
        image: vllm/vllm-openai:v0.10.0
        args: [serve, Qwen/Qwen3-8B]
        resources:
          limits: {nvidia.com/gpu: 1}
