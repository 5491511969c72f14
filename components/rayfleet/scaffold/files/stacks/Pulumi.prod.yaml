# yaml-language-server: $schema=../rayfleet.schema.json
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:extends: base.yaml
  rayfleet:clusters:
    prod:
      eks:
        # For the workflows, once the bootstrap stack is deployed: set these three.
        # adminRoles: ["arn:aws:iam::111122223333:role/platform", "arn:aws:iam::111122223333:role/rayfleet-deploy-prod"]
        # previewRoles: ["arn:aws:iam::111122223333:role/rayfleet-preview"]
        # permissionsBoundary: arn:aws:iam::111122223333:policy/rayfleet-boundary-prod
        zones: [use1-az2, use1-az4, use1-az6]
        network: {nat: perZone}
        logs: [api, audit, authenticator, controllerManager, scheduler]
        logRetentionDays: 365
        protect: true
        tags: {environment: prod}
      nodePools:
        system: {min: 3, max: 6}
        gpu: {max: 4}
  rayfleet:volcano:
    queues:
      research: {deserved: {gpu: 16}, capability: {gpu: 16}}
  rayfleet:ray:
    clusters:
      train:
        workers:
          gpu: {max: 16}
