apiVersion: v1
kind: Namespace
metadata:
  name: volcano-system
---
apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: volcano-scheduler-configmap
  namespace: volcano-system
data:
  volcano-scheduler.conf: |
    actions: "allocate, preempt, backfill"
    tiers:
    - plugins:
      - name: priority
      - name: gang
      - name: conformance
    - plugins:
      - name: drf
      - name: predicates
      - name: capacity
      - name: nodeorder
      - name: binpack
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: high
value: 10000
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: normal
value: 100
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: dev
spec:
  capability:
    cpu: '4'
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: normal
  namespace: ml
spec:
  schedulerName: volcano
  minAvailable: 3
  priorityClassName: normal
  queue: dev
  tasks:
  - name: worker
    replicas: 3
    template:
      spec:
        restartPolicy: OnFailure
        containers:
        - name: worker
          image: registry.example.com/ml/app:1.4.0
          resources:
            requests:
              cpu: '1'
              memory: 1Gi
            limits:
              cpu: '1'
              memory: 1Gi
        priorityClassName: normal
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: high
  namespace: ml
spec:
  schedulerName: volcano
  minAvailable: 3
  priorityClassName: high
  queue: dev
  tasks:
  - name: worker
    replicas: 3
    template:
      spec:
        restartPolicy: OnFailure
        containers:
        - name: worker
          image: registry.example.com/ml/app:1.4.0
          resources:
            requests:
              cpu: '1'
              memory: 1Gi
            limits:
              cpu: '1'
              memory: 1Gi
        priorityClassName: high
