apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: ml}
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
      annotations: {volcano.sh/numa-topology-policy: single-numa-node}
    spec:
      containers:
      - name: main
        image: example.com/app:1
        resources:
          limits: {cpu: 2, memory: 2Gi}
      schedulerName: volcano
