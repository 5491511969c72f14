# `make up STACK=local-real`: the sandbox with real nodes, on which a Ray job runs in containers.
# Sizes and GPUs are logical: the scheduler and Ray count them, and all pods share this machine.
# For the sandbox's public passphrase. Without it, Pulumi would add one and rewrite this file.
encryptionsalt: v1:999HTtbW48o=:v1:kk61c9IyF0pdPeBN:/WrjoiJDrd4ZSYSX6uy5AwHlMlLWGQ==
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    local:
      existing: {context: rayfleet-sandbox-real}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 1, max: 1}
        gpu: {instanceType: g6.12xlarge, min: 1, max: 1}
  rayfleet:volcano:
    operator: {install: false, manageConfig: true}
    queues:
      research: {deserved: {gpu: 2}, capability: {gpu: 4}}
  rayfleet:ray:
    operator: {install: false}
    jobs:
      hello:
        version: "2.61.0"
        namespace: research
        queue: research
        teardownAfterSeconds: 3600  # Time to look around with `kubectl exec`.
        head: {cpu: 1, memory: 4Gi}
        workers:
          gpu: {pool: gpu, cpu: 2, memory: 4Gi, gpu: 2, replicas: 1}
        entrypoint: |
          python -c '
          import socket, ray

          @ray.remote(num_gpus=1)
          def square(n):
              return f"{n} squared is {n * n}, on GPU {ray.get_gpu_ids()[0]} of {socket.gethostname()}"

          print(*ray.get([square.remote(n) for n in (3, 4)]), sep="\n")
          '
