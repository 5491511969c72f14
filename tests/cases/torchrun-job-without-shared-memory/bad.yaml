apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
      - name: main
        image: example.com/app:1
        command: [torchrun, --nproc-per-node=2, train.py]
        resources:
          limits: {nvidia.com/gpu: 2}
      restartPolicy: Never
