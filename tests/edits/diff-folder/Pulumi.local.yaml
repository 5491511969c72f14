# The sandbox's stack: `make up`. The sandbox runs the operators and simulates these pools.
# For the sandbox's public passphrase. Without it, Pulumi would add one and rewrite this file.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    local:
      existing: {context: rayfleet-sandbox}
      nodePools:
        system: {instanceType: m7i.xlarge, min: 2, max: 2}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 4}
  rayfleet:volcano:
    operator: {install: false, manageConfig: true}
    queues:
      research: {deserved: {gpu: 8}, capability: {gpu: 16}}
  rayfleet:ray:
    operator: {install: false}
    clusters:
      train:
        version: "2.58.0"
        namespace: research
        queue: research
        workers:
          gpu: {pool: gpu, cpu: 10, memory: 40Gi, gpu: 1, min: 6, max: 16}
