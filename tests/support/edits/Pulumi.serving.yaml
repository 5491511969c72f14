config:
  rayfleet:clusters:
    main:
      eks: {region: us-east-1, version: "1.35", adminRoles: ["arn:aws:iam::111122223333:role/platform"]}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 2, max: 3}
        gpu: {instanceType: g6e.12xlarge, min: 0, max: 8}
        other: {instanceType: g6.xlarge, min: 0, max: 4}
      envoyGateway: {}
  rayfleet:storage:
    models: {efs: {}}
  rayfleet:ray:
    services:
      chat:
        version: "2.58.0"
        llm:
          token: {secret: hf-token, key: hf_token}
          cache: models
          models:
            qwen:
              source: Qwen/Qwen2.5-32B-Instruct
              pool: gpu
              tensorParallel: 4
              maxModelLen: 8192
              min: 1
              max: 2
            small: {source: Qwen/Qwen2.5-0.5B-Instruct, pool: other, gpuShare: 0.5, replicas: 2}
        expose:
          host: chat.ml.example.com
          from: [10.0.0.0/8]
          certificateArn: arn:aws:acm:us-east-1:111122223333:certificate/1
        upgrade: incremental
        incremental: {surgePercent: 50, stepPercent: 10}
      routed:
        version: "2.58.0"
        workers: {cpu: {min: 1, max: 2}}
        applications: {app: {importPath: "main:app"}}
        expose:
          host: routed.ml.example.com
          gateway: {name: internal, namespace: gateways, listener: https}
          via: {namespace: gateways}
        upgrade: incremental
        incremental: {gatewayClass: istio, gatewayPort: 80}
      proxied:
        version: "2.58.0"
        workers: {cpu: {min: 2, max: 4}}
        applications: {app: {importPath: "main:app"}}
        expose:
          host: proxied.ml.example.com
          className: nginx-internal
          tlsSecret: proxied-tls
          via: {namespace: ingress-nginx}
