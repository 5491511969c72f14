apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  tasks:
  - name: worker
    replicas: 1
    template:
      metadata:
        labels: {app: app}
      spec:
        containers:
        - {name: main, image: 'example.com/app:1'}
  plugins:
    svc: []
    ssh: [--no-root=true]
