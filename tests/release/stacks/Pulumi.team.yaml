# A team's own stack, on the platform of Pulumi.prod.yaml.
config:
  rayfleet:clusters:
    prod:
      existing: {stack: prod, team: training}
  rayfleet:secrets:
    hubToken: {secure: placeholder}
  rayfleet:volcano:
    jobs:
      convert:
        image: example.com/convert:1
        tasks:
          worker: {command: [convert]}
  rayfleet:ray:
    clusters:
      notebooks: {version: "2.58.0"}
    jobs:
      nightly:
        version: "2.58.0"
        entrypoint: python train.py
        stores: [checkpoints]
        env: {HUB_TOKEN: {fromConfig: hubToken}}
        workers:
          cpu: {cpu: 1, memory: 2Gi}
