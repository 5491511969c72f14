# Production's parts at a small size: on-demand GPUs, a time-sliced pool and shared storage.
# Replace adminRoles, publicFrom and the bucket's name with your own before you deploy.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    staging:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        endpoint: {publicFrom: [203.0.113.0/24]}
        tags: {environment: staging, owner: ml-platform}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 2, max: 3}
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
  # Holds work back until its queue has room, so that no node is bought for work that must wait.
  rayfleet:kueue: {}
  rayfleet:ray:
    clusters:
      train:
        version: "2.58.0"
        namespace: research
        queue: research
        stores: [checkpoints, home, spill]
        head: {pool: system}
        workers:
          gpu: {pool: gpu, cpu: 10, memory: 40Gi, gpu: 1, min: 0, max: 16}
      notebooks:
        version: "2.58.0"
        namespace: research
        queue: research
        stores: [home]
        readOnlyStores: [checkpoints]
        head: {pool: system}
        workers:
          slice: {pool: shared, cpu: 1, memory: 6Gi, gpu: 1, min: 0, max: 8}
  rayfleet:monitoring: {}
