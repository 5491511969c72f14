# No model has run from this file, and no load balancer has been made: see docs/testing.md.
config:
  rayfleet:clusters:
    main:
      eks:
        region: us-east-1
        version: "1.35"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        endpoint: {publicFrom: [203.0.113.0/24]}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 2, max: 3}
        gpu: {instanceType: g6e.12xlarge, min: 0, max: 3}  # One more than max, for an upgrade.
  rayfleet:storage:
    models: {efs: {}}
  rayfleet:ray:
    services:
      chat:
        version: "2.61.0"
        llm:
          cache: models
          # token: {secret: hf-token, key: token}  # For a gated model.
          models:
            qwen:
              source: Qwen/Qwen2.5-32B-Instruct
              tensorParallel: 4
              maxModelLen: 16384
              min: 1
              max: 2
        expose: {host: chat.ml.example.com, from: [10.0.0.0/8]}
        upgrade: incremental
        timeoutSeconds: 3600  # A node, the image and 65 GB of weights.
