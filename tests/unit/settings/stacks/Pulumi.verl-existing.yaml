# verl as root, on a cluster that has the claim fsx-claim and Karpenter.
config:
  rayfleet:clusters:
    main:
      existing: {context: hyperpod}
      nodePools:
        cpu: {instanceType: m7i.4xlarge, min: 1, max: 2}
        train: {instanceType: p5en.48xlarge, efa: true, max: 4}
  rayfleet:storage:
    fsx: {claim: fsx-claim, mountPath: /fsx}
  rayfleet:ray:
    operator: {install: false}
    clusters:
      verl:
        version: "2.58.0"
        image: registry.example.com/verl:v1
        env: {FI_PROVIDER: efa, HF_TOKEN: {secret: hf, key: token}}
        stores: [fsx]
        runAsUser: 0
        annotations: {karpenter.sh/do-not-disrupt: "true"}
        head: {cpu: 8, memory: 32Gi}
        workers:
          gpu: {pool: train, cpu: 16, memory: 200Gi, gpu: 8, replicas: 4, efa: true}
