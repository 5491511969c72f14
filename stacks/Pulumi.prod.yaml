# Three zones, H100s joined by EFA, Lustre beside them, and protection against deletion.
# Replace the roles, publicFrom and the buckets' names with your own before you deploy.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    prod:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        viewerRoles: ["arn:aws:iam::111122223333:role/on-call"]
        zones: [use1-az2, use1-az4, use1-az6]
        network: {nat: perZone}
        endpoint: {publicFrom: [203.0.113.0/24]}
        logs: [api, audit, authenticator, controllerManager, scheduler]
        logRetentionDays: 365
        protect: true
        tags: {environment: prod, owner: ml-platform}
      loadBalancerController: {}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 3, max: 6}
        train: {instanceType: p5.48xlarge, efa: true, min: 0, max: 4}
        batch: {instanceType: g6e.12xlarge, zones: [use1-az4], min: 0, max: 4}
  rayfleet:storage:
    datasets:
      s3: {bucket: example-prod-datasets, create: true}
    checkpoints:
      s3: {bucket: example-prod-checkpoints, create: true}
    logs:
      s3: {bucket: example-prod-logs, create: true}
    fast:
      lustre: {size: 4800Gi, throughput: 500}
    spill:
      scratch: {size: 500Gi}
  rayfleet:volcano:
    queues:
      training: {deserved: {gpu: 32}, capability: {gpu: 32}}
      batch: {deserved: {gpu: 16}, capability: {gpu: 16}}
  # Holds work back until its queue has room, so that no node is bought for work that must wait.
  rayfleet:kueue:
    queues:
      training: {pools: [train]}
      batch: {pools: [batch]}
  rayfleet:teams:
    training:
      queues: [training]
      members: {roles: ["arn:aws:iam::111122223333:role/training"]}
      stores: [checkpoints, fast]
      readOnlyStores: [datasets]
    batch:
      queues: [batch]
      members: {roles: ["arn:aws:iam::111122223333:role/batch"]}
      stores: [datasets]
  rayfleet:ray:
    clusters:
      train:
        version: "2.58.0"
        namespace: training
        queue: training
        stores: [checkpoints, fast, spill]
        readOnlyStores: [datasets]
        head: {pool: system, cpu: 4, memory: 16Gi}
        workers:
          h100: {pool: train, cpu: 180, memory: 1700Gi, gpu: 8, efa: true, min: 0, max: 4}
      batch:
        version: "2.58.0"
        namespace: batch
        queue: batch
        stores: [datasets, spill]
        head: {pool: system}
        workers:
          l40s: {pool: batch, cpu: 10, memory: 80Gi, gpu: 1, min: 0, max: 16}
  rayfleet:monitoring:
    prometheus: {retentionDays: 30, volume: {size: 200Gi}, cpu: 1, memory: 6Gi}
    logs: {store: logs}
    receivers:
      # Alertmanager starts once you have put this Secret in the namespace `monitoring`.
      on-call: {pagerDuty: {secret: on-call, key: routing-key}, severities: [critical]}
