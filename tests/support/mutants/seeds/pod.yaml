apiVersion: v1
kind: ServiceAccount
metadata: {name: trainer}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {epochs: "3", train.py: print(1)}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent-x0000}
value: 1000
preemptionPolicy: Never
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  labels: {app: notebook}
  annotations: {example.com/owner: vision}
spec:
  serviceAccountName: trainer
  priorityClassName: urgent-x0000
  restartPolicy: OnFailure
  hostname: notebook
  activeDeadlineSeconds: 86400
  terminationGracePeriodSeconds: 20
  dnsPolicy: ClusterFirst
  dnsConfig: {searches: [corp.example.com], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 127.0.0.9, hostnames: [store.example.com]}]
  securityContext: {runAsUser: 1000, fsGroup: 100, seccompProfile: {type: RuntimeDefault}}
  nodeSelector: {pool: x0000}
  tolerations: [{key: team, operator: Equal, value: x0000, effect: NoSchedule}]
  initContainers:
    - {name: fetch, image: "busybox:1.36", resources: {requests: {cpu: 500m}}}
  containers:
    - name: notebook
      image: registry.example.com/notebook:1.4
      imagePullPolicy: IfNotPresent
      ports: [{name: web, containerPort: 8888, hostPort: 18888, protocol: TCP}]
      env:
        - {name: EPOCHS, valueFrom: {configMapKeyRef: {name: settings, key: epochs}}}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      resources:
        requests: {cpu: "6", memory: 20Gi, ephemeral-storage: 30Gi}
        limits: {nvidia.com/gpu: 2}
      volumeMounts:
        - {name: code, mountPath: /code, readOnly: true}
        - {name: scratch, mountPath: /dev/shm}
  volumes:
    - {name: code, configMap: {name: settings, defaultMode: 420, items: [{key: train.py, path: train.py}]}}
    - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 2Gi}}
