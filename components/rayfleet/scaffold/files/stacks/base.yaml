# yaml-language-server: $schema=../rayfleet.schema.json
# What the environments have in common. Each stack's file is merged over it.
# Replace adminRoles and publicFrom with your own before you deploy.
config:
  rayfleet:clusters:
    "*":
      eks:
        region: us-east-1
        # To try a new version, set it in one stack's file first.
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        endpoint: {publicFrom: [203.0.113.0/24]}
        tags: {owner: ml-platform}
      nodePools:
        system: {instanceType: m7i.2xlarge}
        gpu: {instanceType: g6.12xlarge, min: 0}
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
          gpu: {pool: gpu, cpu: 10, memory: 40Gi, gpu: 1, min: 0}
