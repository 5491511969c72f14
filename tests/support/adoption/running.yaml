# A platform as a team runs it with kubectl. The end-to-end test applies it, and unit tests import it.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: legacy-high}
value: 1000
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: legacy-train}
spec: {weight: 2, capability: {cpu: "64", nvidia.com/gpu: 8}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: legacy-batch, labels: {owner: data}}
spec: {reclaimable: false}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: trainer, namespace: legacy}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: code, namespace: legacy}
data:
  train.py: |
    import ray
    ray.init()
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: strict
  namespace: legacy
  labels: {volcano.sh/queue-name: legacy-train, ray.io/priority-class-name: legacy-high, team: vision}
spec:
  # KubeRay replaces every pod when a hash of this spec moves, and the order of lists is in it.
  upgradeStrategy: {type: Recreate}
  rayVersion: "2.58.0"
  headGroupSpec:
    rayStartParams: {dashboard-host: 0.0.0.0, num-cpus: "0"}
    template:
      spec:
        serviceAccountName: trainer
        containers:
          - name: head
            image: rayproject/ray:2.58.0-py311
            env: [{name: ZONE, value: b}, {name: HOME_ZONE, value: $(ZONE)}]
            ports: [{name: gcs, containerPort: 6379}, {name: dashboard, containerPort: 8265}]
            resources: {limits: {cpu: 1000m, memory: 1024Mi}, requests: {cpu: 100m, memory: 256Mi}}
            volumeMounts: [{name: code, mountPath: /home/ray/code}]
        volumes: [{name: code, configMap: {name: code}}]
  workerGroupSpecs:
    - groupName: small
      replicas: 1
      minReplicas: 1
      maxReplicas: 4
      template:
        spec:
          containers:
            - name: worker
              image: rayproject/ray:2.58.0-py311
              resources: {limits: {cpu: 100m, memory: 512Mi}}
    - groupName: big
      replicas: 1
      rayStartParams: {}
      template:
        metadata: {labels: {size: big}}
        spec:
          nodeSelector: {node.kubernetes.io/instance-type: g6.12xlarge}
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: worker
              image: rayproject/ray:2.58.0-py311-gpu
              resources: {limits: {cpu: 1, memory: 1Gi, nvidia.com/gpu: 1}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: elastic, namespace: legacy}
spec:
  rayVersion: "2.58.0"
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
          - name: ray-head
            image: rayproject/ray:2.58.0
            resources: &small {limits: {cpu: 100m, memory: 512Mi}, requests: {cpu: 100m, memory: 512Mi}}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 2
      minReplicas: 1
      maxReplicas: 3
      template: {spec: {containers: [{name: ray-worker, image: "rayproject/ray:2.58.0", resources: *small}]}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: old, namespace: legacy}
spec:
  headGroupSpec:
    template:
      spec:
        containers:
          - {name: ray-head, image: "rayproject/ray:2.9.0", resources: {limits: {cpu: 100m, memory: 512Mi}}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: tune, namespace: legacy, labels: {volcano.sh/queue-name: legacy-train}}
spec:
  entrypoint: python tune.py --trials 4
  submissionMode: HTTPMode
  shutdownAfterJobFinishes: true
  runtimeEnvYAML: |
    pip: [scipy]
    env_vars: {SEED: "1"}
  rayClusterSpec:
    rayVersion: "2.58.0"
    headGroupSpec:
      template:
        spec:
          containers:
            - {name: ray-head, image: "rayproject/ray:2.58.0", resources: {limits: {cpu: 100m, memory: 512Mi}}}
---
apiVersion: ray.io/v1
kind: RayService
metadata: {name: rank, namespace: legacy}
spec:
  serveConfigV2: |
    applications:
      - name: rank
        import_path: rank:app
        deployments:
          - {name: Scorer, num_replicas: 1, ray_actor_options: {num_cpus: 0.1}}
          - {name: Features, num_replicas: 1, ray_actor_options: {num_cpus: 0.1}}
  rayClusterConfig:
    rayVersion: "2.58.0"
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - {name: ray-head, image: "rayproject/ray:2.58.0", resources: {limits: {cpu: 500m, memory: 512Mi}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: etl, namespace: legacy}
spec:
  schedulerName: volcano
  queue: legacy-batch
  plugins: {env: [], svc: []}
  tasks:
    - name: write
      replicas: 1
      template: &task
        spec:
          restartPolicy: OnFailure
          containers:
            - {name: main, image: "registry.example.com/etl:3", resources: {requests: {cpu: 50m, memory: 64Mi}}}
    - {name: read, replicas: 2, template: *task}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: index, namespace: legacy}
spec:
  queue: legacy-batch
  policies: [{event: PodEvicted, action: RestartJob}]
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: "registry.example.com/index:1", resources: {requests: {cpu: 50m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway, namespace: legacy}
spec:
  replicas: 1
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      containers:
        - name: gateway
          image: registry.example.com/gateway:7
          ports: [{containerPort: 8080}]
          resources: {requests: {cpu: 50m, memory: 64Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: gateway, namespace: legacy}
spec:
  clusterIP: None
  selector: {app: gateway}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata: {name: partner, namespace: legacy}
spec:
  ports: [{port: 443}]
