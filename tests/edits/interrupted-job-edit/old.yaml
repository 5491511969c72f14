encryptionsalt: v1:999HTtbW48o=:v1:kk61c9IyF0pdPeBN:/WrjoiJDrd4ZSYSX6uy5AwHlMlLWGQ==
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    local:
      existing: {context: rayfleet-sandbox}
      nodePools:
        system: {instanceType: m7i.4xlarge, min: 2, max: 12}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 8}
  rayfleet:volcano:
    operator: {install: false, manageConfig: true}
    queues:
      research: {capability: {gpu: 16}}
      spare: {}
    jobs:
      vj: {namespace: research, queue: research, image: "r.example.com/t:3", tasks: {w: {pool: gpu, gpu: 1, replicas: 2}}}
  rayfleet:ray:
    operator: {install: false}
    clusters:
      train: {version: "2.58.0", namespace: research, queue: research, timeoutSeconds: 60, workers: {gpu: {pool: gpu, gpu: 1, replicas: 2}}, env: {A: b}}
    jobs:
      rj: {version: "2.58.0", namespace: research, entrypoint: python x.py, workers: {g: {}}}
