# Karpenter's keys on an existing cluster, for the tests that edit every key.
config:
  rayfleet:clusters:
    main:
      existing: {context: prod}
      karpenter: {nodeRole: KarpenterNodeRole-prod1, discoveryTags: {karpenter.sh/discovery: prod}}
      nodePools:
        gpu:
          max: 4
          spot: true
          karpenter:
            instanceTypes: [g6.12xlarge, g6.24xlarge]
            families: [g5, g6e]
            requirements:
              - {key: karpenter.k8s.aws/instance-gpu-count, operator: In, values: ["1", "4"]}
            limits: {gpu: 12}
            onDemandFallback: false
            expireAfter: 720h
        cpu:
          max: 4
          karpenter:
            families: [m7i]
            nodeClass: {name: default, kind: KWOKNodeClass, group: karpenter.kwok.sh}
        theirs: {max: 2, karpenter: {existing: true, name: general, families: [c7i]}}
  rayfleet:ray:
    operator: {install: false}
    clusters:
      serve:
        version: "2.58.0"
        workers:
          cpu: {pools: [cpu, theirs]}
