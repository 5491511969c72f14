apiVersion: v1
kind: PersistentVolume
metadata: {name: weights-x0000}
spec:
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteMany]
  storageClassName: files-x0000
  persistentVolumeReclaimPolicy: Retain
  nfs: {server: 127.0.0.9, path: /weights}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: weights}
spec:
  accessModes: [ReadWriteMany]
  storageClassName: files-x0000
  volumeName: weights-x0000
  resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: index}
spec: {clusterIP: None, selector: {app: index}, ports: [{name: grpc, port: 7000}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: index}
spec:
  serviceName: index
  replicas: 2
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  selector: {matchExpressions: [{key: app, operator: In, values: [index]}]}
  template:
    metadata: {labels: {app: index}}
    spec:
      nodeSelector: {pool: x0000}
      tolerations: [{key: team, value: x0000}]
      containers:
        - name: index
          image: registry.example.com/index:9
          envFrom: [{prefix: INDEX_, secretRef: {name: index, optional: true}}]
          startupProbe: {grpc: {port: 7000}, timeoutSeconds: 3}
          resources: {requests: {cpu: "5", memory: 24Gi}}
          volumeMounts: [{name: weights, mountPath: /weights, subPath: index}]
      volumes:
        - {name: weights, persistentVolumeClaim: {claimName: weights}}
        - {name: labels, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}
