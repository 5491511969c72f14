# For mutations.py: the keys of scheduling and of workloads that no other stack gives.
config:
  rayfleet:clusters:
    main:
      existing: {context: main}
      nodePools:
        shared:
          instanceType: g6.12xlarge
          max: 4
          labels: {volcano.sh/colocation: "true", volcano.sh/oversubscription: "true"}
          colocation: {os: openeuler, kernel: "6.6", cgroupVersion: 2, cpuBurst: true, memoryQosV2: true, cpuThrottling: {}, networkQos: {offline: {low: 10, high: 40}}}
      prices: {pools: {shared: 2}}
  rayfleet:storage:
    corpus:
      s3Compatible:
        endpoint: https://minio.example.com
        bucket: corpus
        accessKeyId: {secret: minio, key: id}
        secretAccessKey: {secret: minio, key: key}
    home: {efs: {id: fs-0123456789abcdef0, accessPoint: fsap-0123456789abcdef0}}
    fast: {lustre: {id: fs-0123456789abcdef1, dnsName: fast.example.com, mountName: abc1}}
  rayfleet:volcano:
    topology:
      hyperNodes:
        rack-a: {pools: [shared]}
        rack-b: {nodeLabels: {example.com/rack: b}}
        rack-c: {nodes: [gpu-17, gpu-18], nodePattern: "^gpu-2[0-9]$"}
        hall: {tier: 2, hyperNodes: [rack-a, rack-b, rack-c]}
    loadAware:
      prometheus: http://prometheus.example.com:9090
      busy: {cpu: 80, memory: 85}
      descheduler: {image: "registry.example.com/descheduler:1"}
  rayfleet:ray:
    clusters:
      chat:
        version: "2.58.0"
        stores: [corpus, home, fast]
        qos: {mode: online, level: LC, cpuBurst: true, memory: {highRatio: 90, lowRatio: 20, minRatio: 10}}
        topology: {highestTier: 2}
        demands:
          task: {cpu: 1, gpu: 1, memory: 1Gi, count: 2}
          group: {bundles: [{cpu: 1, count: 2}]}
        workers: {gpu: {pool: shared, gpu: 1, min: 2, max: 8}}
