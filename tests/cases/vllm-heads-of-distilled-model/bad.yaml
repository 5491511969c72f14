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
        args: [deepseek-ai/DeepSeek-R1-Distill-Qwen-7B, --tensor-parallel-size=8]
        resources:
          limits: {nvidia.com/gpu: 8}
        volumeMounts:
        - {name: shm, mountPath: /dev/shm}
      volumes:
      - name: shm
        emptyDir: {medium: Memory}
