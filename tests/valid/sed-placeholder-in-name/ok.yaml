apiVersion: v1
kind: Pod
metadata: {name: backup}
spec:
  containers:
    - name: copy
      image: example.com/copy:1
      volumeMounts: [{name: DISK_NAME, mountPath: /data}]
  volumes: [{name: DISK_NAME, emptyDir: {}}]
