# What dev, staging and prod have in common: see docs/environments.md.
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
  # Holds work back until its queue has room, so that no node is bought for work that must wait.
  rayfleet:kueue: {}
  rayfleet:ray:
    defaults:
      version: "2.58.0"
      head: {pool: system}
  rayfleet:monitoring: {}
