# yaml-language-server: $schema=../rayfleet.schema.json
# Replace adminRoles and publicFrom with your own before you deploy.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    staging:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        # For the workflows, once the bootstrap stack is deployed: add its role
        # rayfleet-deploy-staging to adminRoles, and set these two.
        # previewRoles: ["arn:aws:iam::111122223333:role/rayfleet-preview"]
        # permissionsBoundary: arn:aws:iam::111122223333:policy/rayfleet-boundary-staging
        endpoint: {publicFrom: [203.0.113.0/24]}
        tags: {environment: staging, owner: ml-platform}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 2, max: 3}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 1}
  rayfleet:volcano:
    queues:
      research: {deserved: {gpu: 4}, capability: {gpu: 4}}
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
          gpu: {pool: gpu, cpu: 10, memory: 40Gi, gpu: 1, min: 0, max: 4}
