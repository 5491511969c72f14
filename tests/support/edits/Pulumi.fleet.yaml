# For mutations.py: a control plane and a VPC that are already there.
config:
  rayfleet:clusters:
    east:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform", "arn:aws:iam::111122223333:role/on-call"]
        pullThroughRepositories: ["arn:aws:ecr:us-east-1:111122223333:repository/cache/*"]
        viewerRoles: ["arn:aws:iam::111122223333:role/viewer"]
        network:
          cidr: 10.0.0.0/16
          existing:
            id: vpc-0123456789abcdef0
            subnets:
              use1-az1: {id: subnet-0123456789abcdef1, cidr: 10.0.0.0/19}
              use1-az2: {id: subnet-0123456789abcdef2, cidr: 10.0.32.0/19}
      imageMirror: {registry: mirror.example.com, direct: [docker.io]}
      nodePools: {system: {instanceType: m7i.xlarge, min: 2, max: 3}}
    west:
      existing: {context: west, serviceCidr: 10.96.0.0/12}
      imageMirror: {registry: mirror.example.com, prefixes: {docker.io: hub}}
  rayfleet:karmada:
    existing: {context: karmada, address: "https://karmada.example.com:5443"}
    namespaces: {default: {create: false}, own: {labels: {a: b}}}
    members: {east: {mode: pull}, west: {mode: pull, labels: {tier: gold}, region: us-west-2}}
  rayfleet:volcano: {operatorOverrides: {west: {install: false}}}
  rayfleet:ray:
    operatorOverrides: {west: {install: false}}
    clusters:
      etl:
        version: "2.58.0"
        placement: {strategy: weighted, weights: {east: 2, west: 1}, overrides: {west: {env: {SITE: west}}}}
        workers: {cpu: {replicas: 4}}
      near: {version: "2.58.0", placement: {regions: [us-west-2], labels: {tier: gold}, exclude: [east]}}
      first: {version: "2.58.0", placement: {prefer: [east, west]}}
      own: {version: "2.58.0", cluster: west, network: {egress: {apiServer: [192.0.2.1/32]}}}
      copy: {version: "2.58.0", placement: {strategy: duplicated, members: [east, west]}}
