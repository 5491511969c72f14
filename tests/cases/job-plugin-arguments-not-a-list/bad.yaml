apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: mxnet
  namespace: ml
spec:
  schedulerName: volcano
  minAvailable: 2
  plugins:
    svc: []
    ssh: --ssh-key-file-path=/home/me/.ssh --no-root=true
  tasks:
  - name: worker
    replicas: 2
    template:
      spec:
        restartPolicy: OnFailure
        containers:
        - name: worker
          image: registry.example.com/ml/app:1.4.0
          resources:
            requests:
              cpu: '2'
              memory: 8Gi
            limits:
              cpu: '2'
              memory: 8Gi
