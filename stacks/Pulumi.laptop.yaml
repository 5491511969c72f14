# A small platform on a laptop's own cluster, from upstream's charts and images: docs/laptop.md.
# For the public passphrase there. Without it, Pulumi would add one and rewrite this file.
encryptionsalt: v1:999HTtbW48o=:v1:kk61c9IyF0pdPeBN:/WrjoiJDrd4ZSYSX6uy5AwHlMlLWGQ==
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    laptop:
      existing: {context: kind-kind}  # Or k3d-k3s-default, or docker-desktop.
      nodePools:
        # What Kubernetes leaves of 4 cores and 8 GB.
        laptop:
          architecture: amd64  # arm64 on Apple silicon.
          cpu: 3
          memory: 6Gi
          min: 1
          max: 1
          labels: {kubernetes.io/os: linux}
  rayfleet:volcano:
    queues:
      research: {capability: {cpu: 2, memory: 4Gi}}
  rayfleet:ray:
    operator:
      values: {resources: {requests: {cpu: 100m, memory: 512Mi}}}
    clusters:
      small:
        version: "2.58.0"
        namespace: research
        queue: research
        head: {pool: laptop, cpu: 1, memory: 3Gi}
        workers:
          cpu: {pool: laptop, cpu: 1, memory: 1Gi, replicas: 1}
