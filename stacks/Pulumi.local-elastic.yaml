# `make up STACK=local-elastic`: real Karpenter and Kueue on simulated nodes. The pool has room for
# all three jobs, but their queue admits one at a time, so 8 GPUs are bought and not 24.
# For the sandbox's public passphrase. Without it, Pulumi would add one and rewrite this file.
encryptionsalt: v1:999HTtbW48o=:v1:kk61c9IyF0pdPeBN:/WrjoiJDrd4ZSYSX6uy5AwHlMlLWGQ==
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    local:
      existing: {context: rayfleet-sandbox-elastic}
      karpenter: {nodeRole: sandbox, discoveryTags: {karpenter.sh/discovery: sandbox}}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 2, max: 2}
        gpu:
          instanceType: g6.12xlarge
          max: 6
          spot: true
          karpenter: {consolidateAfter: 20s}
  rayfleet:volcano:
    operator: {install: false, manageConfig: true}
    queues:
      research: {deserved: {gpu: 8}, capability: {gpu: 8}}
  rayfleet:kueue:
    operator: {install: false, manageConfig: true}
  rayfleet:ray:
    operator: {install: false}
    jobs:
      train-a: &job
        version: "2.58.0"
        namespace: research
        queue: research
        entrypoint: python train.py
        workers:
          gpu: {pool: gpu, cpu: 40, memory: 160Gi, gpu: 4, replicas: 2}
      train-b: *job
      train-c: *job
  rayfleet:waivers:
    spot:
      rule: aws/gang-on-spot
      object: RayJob/research/train-*
      reason: Simulated nodes are never interrupted.
