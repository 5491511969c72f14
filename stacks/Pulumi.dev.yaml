# Small and cheap: one system node, and spot GPUs that are there only while work needs them.
# Replace adminRoles and publicFrom with your own before you deploy, and ask AWS for the quotas
# that `rayfleet plan` lists.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    dev:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        endpoint: {publicFrom: [203.0.113.0/24]}
        logRetentionDays: 14
        tags: {environment: dev, owner: ml-platform}
      nodePools:
        # In one zone, so that Prometheus's volume is always where the node is.
        system: {instanceType: m7i.2xlarge, zones: [use1-az1], min: 1, max: 2}
        gpu:
          instanceType: g6.2xlarge
          alternativeTypes: [g5.2xlarge]
          spot: true
          min: 0
          max: 4
  rayfleet:volcano:
    queues:
      research: {capability: {gpu: 4}}
  # Holds work back until its queue has room, so that no node is bought for work that must wait.
  rayfleet:kueue: {}
  rayfleet:ray:
    clusters:
      dev:
        version: "2.58.0"
        namespace: research
        queue: research
        head: {pool: system}
        workers:
          gpu: {pool: gpu, cpu: 7, memory: 24Gi, gpu: 1, min: 0, max: 4}
  rayfleet:monitoring: {}
