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
      research2: {capability: {gpu: 16}}
    jobs:
      vj: {namespace: research, queue: research2, image: "r.example.com/t:2", tasks: {w: {pool: gpu, gpu: 1, replicas: 2}}, patch: {spec: {ttlSecondsAfterFinished: 1}}}
  rayfleet:ray:
    operator: {install: false}
    clusters:
      train2: {version: "2.58.0", namespace: research, queue: research2, timeoutSeconds: 60, workers: {gpu: {pool: gpu, gpu: 1, replicas: 2}}}
    jobs:
      rj: {version: "2.58.0", namespace: research, entrypoint: python x.py, workers: {g: {}}}
