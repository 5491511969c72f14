apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research-x0000}
spec: {capability: {cpu: "24", nvidia.com/gpu: "6"}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: train
  labels: {volcano.sh/queue-name: research-x0000}
spec:
  rayVersion: 2.58.0
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    upscalingMode: Default
    idleTimeoutSeconds: 120
    env: [{name: AUTOSCALER_UPDATE_INTERVAL_S, value: "10"}]
    resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {cpu: "1", memory: 1Gi}}
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        nodeSelector: {pool: x0000}
        tolerations: [{key: team, value: x0000}]
        containers:
          - name: ray-head
            image: rayproject/ray:2.58.0
            resources: {limits: {cpu: "2", memory: 8Gi}}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      minReplicas: 2
      maxReplicas: 3
      numOfHosts: 1
      idleTimeoutSeconds: 300
      rayStartParams: {}
      template:
        metadata: {labels: {team: vision}}
        spec:
          nodeSelector: {pool: x0000}
          tolerations: [{key: team, value: x0000}]
          containers:
            - name: ray-worker
              image: rayproject/ray:2.58.0-gpu
              env: [{name: NCCL_DEBUG, value: INFO}]
              resources: {limits: {cpu: "5", memory: 20Gi, nvidia.com/gpu: 2}}
              volumeMounts: [{name: logs, mountPath: /tmp/ray}]
          volumes: [{name: logs, emptyDir: {}}]
