# Short names for places. `it` is a row's first object.
places:
  meta: it.metadata
  spec: it.spec
  ray: spec
  job ray: spec.rayClusterSpec
  service ray: spec.rayClusterConfig
  head: ray.headGroupSpec
  worker: ray.workerGroupSpecs.0
  headPod: head.template.spec
  workerPod: worker.template.spec
  headBox: headPod.containers.0
  workerBox: workerPod.containers.0
  headParams: head.rayStartParams
  params: worker.rayStartParams
  serve: spec.serveConfigV2
  app: serve.applications.0
  model: app.deployments.0
  flags: operator.spec.template.spec.containers.0.args
  main: vcjob.spec.tasks.0
  helper: vcjob.spec.tasks.1
  pod: deployment.spec.template
  box: pod.spec.containers.0
  conf: [scheduler, data, volcano-scheduler.conf]
  plugins: conf.tiers.1.plugins
  colocation: [agent, data, colocation-config, globalConfig]
  discovery: [controller, data, volcano-controller.conf, networkTopologyDiscovery, "0"]
  profile: [descheduler, data, policy.yaml, profiles, "0"]
  load: profile.pluginConfig.0.args
  custom: volcano.values.custom

objects:
  cluster:
    apiVersion: ray.io/v1
    kind: RayCluster
    metadata: {name: demo, namespace: ml}
    spec: &cluster
      rayVersion: 2.52.0
      headGroupSpec:
        rayStartParams: {}
        template: &template
          spec:
            containers:
              - name: ray
                image: rayproject/ray:2.52.0-py311
                resources: {limits: {cpu: "1", memory: 4Gi}}
      workerGroupSpecs:
        - {groupName: cpu, replicas: 1, minReplicas: 1, maxReplicas: 2, rayStartParams: {}, template: *template}
  job:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: demo, namespace: ml}
    spec: &job
      entrypoint: python train.py
      shutdownAfterJobFinishes: true
      activeDeadlineSeconds: 3600
      rayClusterSpec: *cluster
  selecting:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: guest, namespace: ml}
    spec: {entrypoint: python train.py, clusterSelector: {ray.io/cluster: demo}}
  cron:
    apiVersion: ray.io/v1
    kind: RayCronJob
    metadata: {name: demo, namespace: ml}
    spec: {schedule: 0 3 * * *, jobTemplate: *job}
  service:
    apiVersion: ray.io/v1
    kind: RayService
    metadata: {name: demo, namespace: ml}
    spec:
      rayClusterConfig: *cluster
      serveConfigV2:
        applications:
          - {name: ranker, route_prefix: /, import_path: "ranker:app", deployments: [{name: Scorer}]}
  operator:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: kuberay-operator, namespace: ray-system}
    spec:
      template:
        metadata: {labels: {app: kuberay}}
        spec: {containers: [{name: manager, image: "quay.io/kuberay/operator:v1.7.0", args: []}]}
  kuberay: {chart: kuberay-operator, version: 1.7.0, values: {}}
  front:
    apiVersion: v1
    kind: Service
    metadata: {name: front, namespace: ml}
    spec: {selector: {ray.io/cluster: demo, ray.io/node-type: head}, ports: [{port: 8265}]}
  ingress:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: front, namespace: ml}
    spec: {defaultBackend: {service: {name: demo-serve-svc, port: {number: 8000}}}}
  claim:
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: ml}
    spec: {accessModes: [ReadWriteMany]}
  account:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: reader, namespace: ml, annotations: {eks.amazonaws.com/role-arn: role}}
  policy:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: fence, namespace: ml}
    spec: {podSelector: {}, policyTypes: [Ingress, Egress], ingress: [{}], egress: [{}]}
  code: {apiVersion: v1, kind: ConfigMap, metadata: {name: code, namespace: ml}, data: {train.py: pass}}
  intel: {apiVersion: v1, kind: Node, metadata: {name: intel, labels: {kubernetes.io/arch: amd64}}}
  eks: {apiVersion: v1, kind: Node, metadata: {name: eks, labels: {eks.amazonaws.com/nodegroup: a}}}
  graviton: {apiVersion: v1, kind: Node, metadata: {name: graviton, labels: {kubernetes.io/arch: arm64}}}
  meshed: {apiVersion: v1, kind: Namespace, metadata: {name: ml, labels: {istio-injection: enabled}}}
  strict:
    apiVersion: security.istio.io/v1
    kind: PeerAuthentication
    metadata: {name: default, namespace: ml}
    spec: {mtls: {mode: STRICT}}

  vcjob:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, namespace: ml}
    spec: &vcjob
      tasks:
        - name: master
          replicas: 1
          policies: [{event: TaskCompleted, action: CompleteJob}]
          template: &task
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "trainer:1", resources: {requests: {cpu: "1"}}}]
        - {name: worker, replicas: 4, template: *task}
  vccron:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: CronJob
    metadata: {name: nightly, namespace: ml}
    spec: {schedule: 0 3 * * *, jobTemplate: {spec: *vcjob}}
  queue: &queue
    apiVersion: scheduling.volcano.sh/v1beta1
    kind: Queue
    metadata: {name: science}
    spec: {weight: 1}
  child: {<<: *queue, metadata: {name: vision}, spec: {parent: science}}
  sibling: {<<: *queue, metadata: {name: speech}, spec: {parent: science}}
  group:
    apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    metadata: {name: indexers, namespace: ml}
    spec: {minMember: 1}
  urgent: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 100}
  deployment:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: indexer, namespace: ml}
    spec:
      template:
        spec: {schedulerName: volcano, containers: [{name: main, image: "indexer:1"}]}
  scheduler:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
    data:
      volcano-scheduler.conf:
        actions: enqueue, allocate, backfill
        tiers:
          - plugins: [{name: priority}, {name: gang}]
          - plugins: [{name: proportion}, {name: predicates}]
  controller:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: volcano-controller-configmap, namespace: volcano-system}
    data:
      volcano-controller.conf:
        networkTopologyDiscovery:
          - source: label
            enabled: true
            config: {networkTopologyTypes: {eks: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}}
  rack: &rack
    apiVersion: topology.volcano.sh/v1alpha1
    kind: HyperNode
    metadata: {name: rack}
    spec: {tier: 2, tierName: rack, members: [{type: Node, selector: {exactMatch: {name: gpu-1}}}]}
  spine:
    <<: *rack
    metadata: {name: spine}
    spec: {tier: 3, members: [{type: HyperNode, selector: {exactMatch: {name: rack}}}]}
  agent:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: volcano-agent-configuration, namespace: volcano-system}
    data: {colocation-config: {globalConfig: {evictingConfig: {evictingCPUHighWatermark: 80}}}}
  descheduler:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: volcano-descheduler, namespace: volcano-system}
    data:
      policy.yaml:
        kind: DeschedulerPolicy
        profiles:
          - plugins: {balance: {enabled: [LoadAware]}}
            pluginConfig:
              - name: LoadAware
                args:
                  metrics: {type: prometheus, address: "http://prometheus:9090"}
                  evictableNamespaces: {exclude: [ml]}
                  thresholds: {cpu: 30, memory: 30}
                  targetThresholds: {cpu: 80, memory: 85}
  monitor:
    apiVersion: monitoring.coreos.com/v1
    kind: ServiceMonitor
    metadata: {name: node-exporter, namespace: monitoring}
    spec: {endpoints: [{interval: 15s, relabelings: [{targetLabel: instance}]}]}
  volcano: {chart: volcano, version: 1.15.1, values: {custom: {colocation_enable: true}}}
  node:
    apiVersion: v1
    kind: Node
    metadata: {name: gpu-1, labels: {volcano.sh/colocation: "true"}}
    status: {allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "4"}}
