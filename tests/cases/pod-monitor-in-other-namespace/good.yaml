apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: v1
kind: Namespace
metadata:
  name: async
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
  namespace: ml
spec:
  replicas: 1
  selector:
    matchLabels:
      app: vllm
  template:
    metadata:
      labels:
        app: vllm
    spec:
      enableServiceLinks: false
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      containers:
      - name: vllm
        image: vllm/vllm-openai:v0.11.0
        args:
        - --model
        - TinyLlama/TinyLlama-1.1B-Chat-v1.0
        - --port
        - '8000'
        ports:
        - name: http
          containerPort: 8000
        resources:
          requests:
            cpu: '4'
            memory: 16Gi
            nvidia.com/gpu: '1'
          limits:
            cpu: '4'
            memory: 16Gi
            nvidia.com/gpu: '1'
        readinessProbe:
          httpGet:
            path: /health
            port: http
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: vllm
  namespace: async
spec:
  namespaceSelector:
    matchNames:
    - ml
  selector:
    matchLabels:
      app: vllm
  podMetricsEndpoints:
  - port: http
    path: /metrics
