apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: ml
  labels: {kueue.x-k8s.io/queue-name: team}
spec:
  template:
    metadata:
      labels: {app: app}
      annotations: {kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-preferred-topology: example.com/rack}
    spec:
      containers:
      - name: main
        image: example.com/app:1
        resources:
          requests: {cpu: 1}
      restartPolicy: Never
