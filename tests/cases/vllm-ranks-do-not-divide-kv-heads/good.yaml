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
        args: [microsoft/Phi-3-medium-4k-instruct, --tensor-parallel-size=2]
        resources:
          limits: {nvidia.com/gpu: 2}
        volumeMounts:
        - {name: shm, mountPath: /dev/shm}
      volumes:
      - name: shm
        emptyDir: {medium: Memory}
