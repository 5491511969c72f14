# For mutations.py: objects that ran before the stack did.
config:
  rayfleet:clusters:
    main:
      existing: {context: main}
      nodePools:
        gpu:
          max: 4
          karpenter:
            adopted: true
            families: [g6]
            nodeClass: {name: default}
            otherRequirements: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]
  rayfleet:volcano:
    operator: {install: false}
    queues: {theirs: {handBack: true}}
  rayfleet:kueue:
    operator: {install: false}
    flavors: {l4: {nodeLabels: {gpu: l4}}}
    clusterQueues:
      team:
        cohort: all
        resourceOrder: [gpu, cpu]
        flavors: [{name: l4, guarantee: {gpu: 2}, deserved: {cpu: 40, gpu: 4}, capability: {gpu: 8}}]
  rayfleet:ray:
    operator: {install: false}
    clusters:
      old:
        adopted: true
        version: "2.58.0"
        upgrade: recreate
        env: {A: a, B: b}
        head: {cpu: 2, memory: 8Gi}
        omit: [resources.requests]
        listOrder: [[B, A]]
