config:
  rayfleet:clusters:
    main:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        endpoint: {publicFrom: [203.0.113.0/24]}
        network: {cidr: 10.20.0.0/16}
        zones: [use1-az2, use1-az4]
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 2, max: 3}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 4}
  rayfleet:storage:
    ckpt: {s3: {bucket: acme-ckpt, create: true}}
    tmp: {s3: {bucket: acme-tmp, create: true}, deleteData: true}
    home2: {efs: {}}
    fast: {lustre: {size: 2400Gi}, deleteData: true}
    share: {nfs: {server: nfs.example.com, path: /a}}
  rayfleet:volcano:
    queues:
      research: {capability: {gpu: 16}}
      other: {}
    priorityClasses:
      urgent: {value: 1000, description: old}
    jobs:
      vj: {namespace: batch, queue: other, priorityClass: urgent, image: "r.example.com/t:1", tasks: {w: {pool: gpu, gpu: 1, replicas: 2}}}
  rayfleet:teams:
    ml: {queues: [other], stores: [home2]}
  rayfleet:ray:
    clusters:
      train:
        version: "2.58.0"
        namespace: research
        queue: research
        stores: [ckpt, home2, fast, share, tmp]
        faultTolerance: {server: {size: 8Gi}}
        workers:
          gpu: {pool: gpu, cpu: 2, memory: 40Gi, gpu: 1, min: 2, max: 8}
    jobs:
      j: {version: "2.58.0", namespace: research, entrypoint: python x.py, workers: {g: {pool: gpu, gpu: 1}}}
    services:
      chat: {version: "2.58.0", namespace: serve, applications: {chat: {importPath: "chat:app", routePrefix: /chat}}, workers: {g: {pool: gpu, gpu: 1}}}
  rayfleet:monitoring: {prometheus: {volume: {size: 50Gi}}}
