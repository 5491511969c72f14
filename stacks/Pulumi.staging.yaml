# Production's parts at a small size: on-demand GPUs, a time-sliced pool and shared storage.
# Before you deploy, edit base.yaml, and replace the bucket's name with your own.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:extends: base.yaml
  rayfleet:clusters:
    staging:
      eks:
        tags: {environment: staging}
      nodePools:
        system: {min: 2, max: 3}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 4}
        shared: {instanceType: g6.2xlarge, timeSlicing: {replicas: 4}, min: 0, max: 2}
  rayfleet:storage:
    checkpoints:
      s3: {bucket: example-staging-checkpoints, create: true}
    home:
      efs: {}
    spill:
      scratch: {size: 200Gi}
  rayfleet:volcano:
    queues:
      research: {deserved: {gpu: 8}, capability: {gpu: 16}}
  rayfleet:ray:
    clusters:
      train:
        namespace: research
        queue: research
        stores: [checkpoints, home, spill]
        workers:
          gpu: {pool: gpu, cpu: 10, memory: 40Gi, gpu: 1, min: 0, max: 16}
      notebooks:
        namespace: research
        queue: research
        stores: [home]
        readOnlyStores: [checkpoints]
        workers:
          slice: {pool: shared, cpu: 1, memory: 6Gi, gpu: 1, min: 0, max: 8}
