apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: solve
  namespace: ml
spec:
  schedulerName: volcano
  minAvailable: 3
  plugins:
    ssh: []
    svc: []
  tasks:
  - name: master
    replicas: 1
    policies:
    - event: TaskCompleted
      action: CompleteJob
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: master
          image: registry.example.com/ml/app:1.4.0
          resources:
            requests:
              cpu: '2'
              memory: 8Gi
            limits:
              cpu: '2'
              memory: 8Gi
          command:
          - /bin/sh
          - -c
          - mkdir -p /var/run/sshd; /usr/sbin/sshd; mpiexec --allow-run-as-root --host
            $(cat /etc/volcano/worker.host | tr "\n" ",") -np 2 /app/solve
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
          command:
          - /bin/sh
          - -c
          - mkdir -p /var/run/sshd; /usr/sbin/sshd -D
