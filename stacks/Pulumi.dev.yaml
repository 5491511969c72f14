# Small and cheap: one system node, and spot GPUs that are there only while work needs them.
# Before you deploy, edit base.yaml, and ask AWS for the quotas that `rayfleet plan` lists.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:extends: base.yaml
  rayfleet:clusters:
    dev:
      eks:
        logRetentionDays: 14
        tags: {environment: dev}
      nodePools:
        # In one zone, so that Prometheus's volume is always where the node is.
        system: {zones: [use1-az1], min: 1, max: 2}
        gpu:
          instanceType: g6.2xlarge
          alternativeTypes: [g5.2xlarge]
          spot: true
          min: 0
          max: 4
  rayfleet:volcano:
    queues:
      research: {capability: {gpu: 4}}
  rayfleet:ray:
    clusters:
      dev:
        namespace: research
        queue: research
        workers:
          gpu: {pool: gpu, cpu: 7, memory: 24Gi, gpu: 1, min: 0, max: 4}
