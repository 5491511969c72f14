# yaml-language-server: $schema=../rayfleet.schema.json
# Replace adminRoles and publicFrom with your own before you deploy.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    prod:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        # For the workflows, once the bootstrap stack is deployed: add its role
        # rayfleet-deploy-prod to adminRoles, and set these two.
        # previewRoles: ["arn:aws:iam::111122223333:role/rayfleet-preview"]
        # permissionsBoundary: arn:aws:iam::111122223333:policy/rayfleet-boundary-prod
        zones: [use1-az2, use1-az4, use1-az6]
        network: {nat: perZone}
        endpoint: {publicFrom: [203.0.113.0/24]}
        logs: [api, audit, authenticator, controllerManager, scheduler]
        logRetentionDays: 365
        protect: true
        tags: {environment: prod, owner: ml-platform}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 3, max: 6}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 4}
  rayfleet:volcano:
    queues:
      research: {deserved: {gpu: 16}, capability: {gpu: 16}}
  # Holds work back until its queue has room, so that no node is bought for work that must wait.
  rayfleet:kueue: {}
  rayfleet:ray:
    clusters:
      train:
        version: "2.58.0"
        namespace: research
        queue: research
        head: {pool: system}
        workers:
          gpu: {pool: gpu, cpu: 10, memory: 40Gi, gpu: 1, min: 0, max: 16}
