apiVersion: ray.io/v1
kind: RayCronJob
metadata: {name: refresh}
spec:
  schedule: "* * * * *"
  jobTemplate:
    entrypoint: python refresh.py
    submissionMode: SidecarMode
    shutdownAfterJobFinishes: true
    rayClusterSpec:
      rayVersion: 2.58.0
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            nodeSelector: {pool: x0000}
            tolerations: [{key: team, value: x0000}]
            containers:
              - name: ray-head
                image: rayproject/ray:2.58.0
                resources: {limits: {cpu: "4", memory: 16Gi}}
