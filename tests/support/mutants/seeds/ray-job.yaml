apiVersion: ray.io/v1
kind: RayJob
metadata: {name: tune}
spec:
  entrypoint: python tune.py
  submissionMode: K8sJobMode
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  activeDeadlineSeconds: 36000
  backoffLimit: 1
  submitterConfig: {backoffLimit: 2}
  runtimeEnvYAML: "env_vars: {TRIALS: '8'}"
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: x0000}
      tolerations: [{key: team, value: x0000}]
      containers:
        - name: ray-job-submitter
          image: rayproject/ray:2.58.0
          resources: {requests: {cpu: "1", memory: 1Gi}}
  rayClusterSpec:
    rayVersion: 2.58.0
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          nodeSelector: {pool: x0000}
          tolerations: [{key: team, value: x0000}]
          containers:
            - name: ray-head
              image: rayproject/ray:2.58.0
              resources: {requests: {cpu: "4", memory: 16Gi}, limits: {cpu: "4", memory: 16Gi}}
    workerGroupSpecs:
      - groupName: trials
        replicas: 1
        minReplicas: 1
        maxReplicas: 1
        labels: {stage: search}
        resources: {licence: "2"}
        rayStartParams: {}
        template:
          spec:
            nodeSelector: {pool: x0000}
            tolerations: [{key: team, value: x0000}]
            containers:
              - name: ray-worker
                image: rayproject/ray:2.58.0
                resources: {limits: {cpu: "8", memory: 24Gi}}
