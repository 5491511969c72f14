encryptionsalt: v1:999HTtbW48o=:v1:kk61c9IyF0pdPeBN:/WrjoiJDrd4ZSYSX6uy5AwHlMlLWGQ==
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    local:
      existing: {context: rayfleet-sandbox}
      nodePools:
        system: {instanceType: m7i.4xlarge, min: 2, max: 12}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 8}
  rayfleet:volcano: {operator: {install: false}}
  rayfleet:ray:
    operator: {install: false}
    clusters:
      ft: {version: "2.58.0", namespace: ft, timeoutSeconds: 40, faultTolerance: {server: {size: 8Gi}}, workers: {g: {}}}
