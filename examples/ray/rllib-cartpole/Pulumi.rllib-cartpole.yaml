# It has run on the CPU, with Ray as local processes: see docs/testing.md.
config:
  rayfleet:clusters:
    main:
      existing: {context: my-cluster}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 2, max: 3}
  rayfleet:storage:
    checkpoints:
      nfs: {server: nfs.example.com, path: /exports/ray}
  rayfleet:ray:
    jobs:
      cartpole:
        version: "2.61.0"
        image: registry.example.com/ray-rllib:{version}  # Built from the Dockerfile.
        entrypoint: python main.py --env-runners=2 --target-return=100
        deadlineSeconds: 3600
        stores: [checkpoints]
        head: {cpu: 1, memory: 4Gi}  # The learner runs in the driver, on the head.
        workers:
          rollout: {cpu: 2, memory: 4Gi, replicas: 1}
        demands:
          env-runners: {kind: actor, cpu: 1, count: 2}
