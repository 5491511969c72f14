# A fleet in the sandbox, which runs Karmada and the operators and simulates these pools:
#   rayfleet sandbox up --stack stacks/Pulumi.local-fleet.yaml
encryptionsalt: v1:999HTtbW48o=:v1:kk61c9IyF0pdPeBN:/WrjoiJDrd4ZSYSX6uy5AwHlMlLWGQ==
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    east:
      existing: {context: rayfleet-sandbox-east}
      nodePools:
        system: {instanceType: m7i.4xlarge, min: 4, max: 4}
    west:
      existing: {context: rayfleet-sandbox-west}
      nodePools:
        system: {instanceType: m7i.4xlarge, min: 3, max: 3}
        gpu: {instanceType: g6.12xlarge, min: 3, max: 3}
  rayfleet:karmada:
    existing: {context: rayfleet-sandbox-karmada}
    members:
      east: {mode: push}
      west: {mode: pull}
  rayfleet:waivers:
    failover:
      rule: karmada/feature-off
      object: "*"
      reason: The sandbox starts Karmada with the gates and flags of failover.
  rayfleet:volcano:
    operator: {install: false, manageConfig: true}
    queues:
      research: {deserved: {gpu: 8}, capability: {gpu: 12}}
    priorityClasses:
      urgent: {value: 1000}
    jobs:
      pretrain:
        placement: {} # Whole, on one member. Only west has the pool.
        namespace: research
        queue: research
        priorityClass: urgent
        image: pytorch/pytorch:2.9.0-cuda12.8-cudnn9-runtime
        tasks:
          trainer:
            {pool: gpu, replicas: 2, cpu: 20, memory: 80Gi, gpu: 2, command: [torchrun, train.py]}
  rayfleet:ray:
    operator: {install: false}
    clusters:
      notebooks:
        placement:
          strategy: duplicated
          overrides:
            west: {env: {SITE: west}}
        version: "2.58.0"
        namespace: research
        queue: research
        env: {SITE: elsewhere}
      etl:
        placement: {strategy: weighted, weights: {east: 2, west: 1}, failover: {afterSeconds: 10}}
        version: "2.58.0"
        namespace: research
        queue: research
        workers:
          cpu: {pool: system, cpu: 2, memory: 8Gi, replicas: 6}
    jobs:
      tune:
        placement: {}
        version: "2.58.0"
        namespace: research
        queue: research
        entrypoint: python tune.py
        workers:
          gpu: {pool: gpu, cpu: 10, memory: 40Gi, gpu: 1, replicas: 4}
