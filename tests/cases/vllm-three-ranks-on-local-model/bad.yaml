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
        args: [/models/chat, --tensor-parallel-size=3]
        resources:
          limits: {nvidia.com/gpu: 3}
        volumeMounts:
        - {name: shm, mountPath: /dev/shm}
      volumes:
      - name: shm
        emptyDir: {medium: Memory}
