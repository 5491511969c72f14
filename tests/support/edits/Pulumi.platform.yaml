# For mutations.py: the keys of the platform's sections that no other stack gives.
config:
  rayfleet:clusters:
    main:
      existing:
        context: main
        eks: {name: main, region: us-east-1, version: "1.35", vpcId: vpc-0123456789abcdef0, tags: {a: b}}
      nodePools:
        gpu: {instanceType: g6.12xlarge, min: 1, max: 4}
      ingress:
        domain: ml.example.com
        certificateArn: arn:aws:acm:us-east-1:111122223333:certificate/0f1e2d3c
        reachableFrom: [10.200.0.0/16, 10.201.0.0/16]
        oidc:
          issuer: https://login.example.com
          clientId: dashboards
          clientSecret: {secret: sso, key: client}
          cookieSecret: {secret: sso, key: cookie}
        allow: {groups: [platform, research], emailDomains: [example.com]}
        dashboards:
          train: {}
          wiki: {service: {name: wiki, namespace: wiki, port: 80}}
  rayfleet:storage:
    archive: {nfs: {server: nfs.example.com, path: /archive}}
    bucket: {s3: {bucket: example-bucket, prefix: runs, region: us-east-2}}
  rayfleet:volcano:
    queues: {lab: {weight: 2}}
    priorityClasses: {urgent: {value: 100}}
  rayfleet:ray:
    clusters:
      train: {version: "2.58.0", namespace: research, stores: [bucket], faultTolerance: {server: {size: 8Gi}}}
  rayfleet:teams:
    lab:
      queues: [lab]
      priorityClasses: [urgent]
      stores: [archive]
      readOnlyStores: [bucket]
      members: {roles: ["arn:aws:iam::111122223333:role/lab"], groups: [lab], users: [ada]}
      network: {clients: {office: {cidr: 192.0.2.0/24, ports: [8265]}}}
  rayfleet:monitoring:
    logs: {store: archive}
    alerts: {disabled: [GpuTooHot]}
    receivers:
      mail:
        email: {to: a@example.com, sender: b@example.com, server: "smtp.example.com:587", username: b, password: {secret: mail, key: word}}
      hook: {webhook: {secret: hook, key: url}, match: {namespace: lab}}
    remoteWrite:
      managed: {workspaceArn: "arn:aws:aps:us-east-1:111122223333:workspace/ws-12345678-1234-1234-1234-123456789012"}
      mimir: {url: "https://mimir.example.com/push", bearerToken: {secret: mimir, key: token}}
      thanos: {url: "https://thanos.example.com/push", basicAuth: {username: {secret: t, key: a}, password: {secret: t, key: b}}}
