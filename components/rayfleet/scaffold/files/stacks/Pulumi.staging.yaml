# yaml-language-server: $schema=../rayfleet.schema.json
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:extends: base.yaml
  rayfleet:clusters:
    staging:
      eks:
        # For the workflows, once the bootstrap stack is deployed: set these three.
        # adminRoles: ["arn:aws:iam::111122223333:role/platform", "arn:aws:iam::111122223333:role/rayfleet-deploy-staging"]
        # previewRoles: ["arn:aws:iam::111122223333:role/rayfleet-preview"]
        # permissionsBoundary: arn:aws:iam::111122223333:policy/rayfleet-boundary-staging
        tags: {environment: staging}
      nodePools:
        system: {min: 2, max: 3}
        gpu: {max: 1}
  rayfleet:volcano:
    queues:
      research: {deserved: {gpu: 4}, capability: {gpu: 4}}
  rayfleet:ray:
    clusters:
      train:
        workers:
          gpu: {max: 4}
