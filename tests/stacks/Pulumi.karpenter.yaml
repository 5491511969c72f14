# Karpenter's pools beside a node group, on a new cluster.
config:
  rayfleet:clusters:
    elastic:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        endpoint: {publicFrom: [203.0.113.0/24]}
      nodePools:
        system: {instanceType: m7i.xlarge, min: 2, max: 2}
        cpu:
          max: 4
          karpenter:
            families: [m7i, c7i]
            requirements: [{key: karpenter.k8s.aws/instance-cpu, operator: Lte, values: [16]}]
        gpu:
          max: 8
          spot: true
          karpenter: {families: [g6, g5], limits: {gpu: 16}}
        block:
          instanceType: p5.48xlarge
          max: 2
          efa: true
          capacityBlock: cr-0123456789abcdef0
          zones: [use1-az1]
          karpenter: {}
        fabric: {instanceType: g6.12xlarge, max: 2, efa: true, karpenter: {}}
  rayfleet:ray:
    clusters:
      serve:
        version: "2.58.0"
        head: {pool: cpu}
        workers:
          gpu: {pools: [gpu, fabric], cpu: 6, memory: 24Gi, gpu: 1, min: 0, max: 12}
    jobs:
      train:
        version: "2.58.0"
        entrypoint: python train.py
        workers:
          gpu: {pool: block, cpu: 160, memory: 1500Gi, gpu: 8, efa: true, replicas: 2}
