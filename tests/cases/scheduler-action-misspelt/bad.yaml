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
    actions: "enqueue, allocate, gangPreempt, gangReclaim, backfill"
    tiers:
    - plugins:
      - name: priority
      - name: gang
        enablePreemptable: false
      - name: conformance
    - plugins:
      - name: drf
        enablePreemptable: false
      - name: predicates
      - name: proportion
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
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: normal
  namespace: ml
spec:
  schedulerName: volcano
  minAvailable: 1
  priorityClassName: normal
  tasks:
  - name: worker
    replicas: 1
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
  minAvailable: 1
  priorityClassName: high
  tasks:
  - name: worker
    replicas: 1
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
