# Three zones, H100s joined by EFA, Lustre beside them, and protection against deletion.
# Before you deploy, edit base.yaml, and replace the roles and the buckets' names with your own.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:extends: base.yaml
  rayfleet:clusters:
    prod:
      eks:
        viewerRoles: ["arn:aws:iam::111122223333:role/on-call"]
        zones: [use1-az2, use1-az4, use1-az6]
        network: {nat: perZone}
        logs: [api, audit, authenticator, controllerManager, scheduler]
        logRetentionDays: 365
        protect: true
        tags: {environment: prod}
      loadBalancerController: {}
      nodePools:
        system: {min: 3, max: 6}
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
        namespace: training
        queue: training
        stores: [checkpoints, fast, spill]
        readOnlyStores: [datasets]
        head: {cpu: 4, memory: 16Gi}
        workers:
          h100: {pool: train, cpu: 180, memory: 1700Gi, gpu: 8, efa: true, min: 0, max: 4}
      batch:
        namespace: batch
        queue: batch
        stores: [datasets, spill]
        workers:
          l40s: {pool: batch, cpu: 10, memory: 80Gi, gpu: 1, min: 0, max: 16}
  rayfleet:monitoring:
    prometheus: {retentionDays: 30, volume: {size: 200Gi}, cpu: 1, memory: 6Gi}
    logs: {store: logs}
    receivers:
      # Alertmanager starts once you have put this Secret in the namespace `monitoring`.
      on-call: {pagerDuty: {secret: on-call, key: routing-key}, severities: [critical]}
