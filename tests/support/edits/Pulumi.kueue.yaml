# For mutations.py: Kueue without Volcano.
config:
  rayfleet:clusters:
    main:
      existing: {context: main}
      nodePools:
        cpu: {instanceType: m7i.4xlarge, min: 2, max: 4}
        l4: {instanceType: g6.12xlarge, max: 4}
        l40s: {instanceType: g6e.12xlarge, max: 2}
  rayfleet:kueue:
    operator: {install: false, manageConfig: true}
    operatorOverrides: {main: {namespace: queueing}}
    ignoredNamespaces: [tools]
    preempt: false
    reclaim: false
    queues:
      research: {guarantee: {gpu: 4}, deserved: {gpu: 8}, pools: [l4], reclaimable: false}
      batch: {}
    priorityClasses: {urgent: {value: 100}}
  rayfleet:teams:
    vision: {queues: [research], kueue: false}
  rayfleet:ray:
    clusters:
      train:
        version: "2.58.0"
        queue: research
        kueue: false
        workers: {gpu: {pool: l4, gpu: 1, replicas: 4}}
