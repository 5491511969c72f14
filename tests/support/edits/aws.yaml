# Edits of a stack on EKS. `says` is every impact that is not safe, and some that are.
# tests/aws/test_diff.py has the real provider plan each.
base:
  clusters:
    main:
      eks:
        region: us-east-1
        version: "1.34"
        adminRoles: ["arn:aws:iam::111122223333:role/platform"]
        zones: [use1-az2, use1-az4]
      nodePools:
        system: {instanceType: m7i.xlarge, min: 2, max: 3}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 4}
  storage:
    kept: {s3: {bucket: example-kept, create: true}}
    scratchpad: {s3: {bucket: example-scratchpad, create: true}, deleteData: true}
    shared: {efs: {}}
    fast: {lustre: {size: 2400Gi}, deleteData: true}
edits:
  gpu-disk:
    pools: {gpu: {diskSize: 300Gi}}
    says: [disruptive rolls-gpu-nodes pool gpu]
  node-config:
    pools: {system: {nodeConfig: {kubelet: {config: {maxPods: 50}}}}}
    says: [disruptive rolls-nodes pool system]
  template-patch:
    pools: {gpu: {launchTemplatePatch: {keyName: on-call}}}
    says: [disruptive rolls-gpu-nodes pool gpu]
  image-release:
    pools: {gpu: {releaseVersion: 1.34.1-20260101}}
    says: [disruptive rolls-gpu-nodes pool gpu]
  instance-type:
    pools: {gpu: {instanceType: g6e.12xlarge}}
    says: [disruptive replaces-nodes pool gpu]
  spot:
    pools: {gpu: {spot: true}}
    says: [disruptive replaces-nodes pool gpu]
  pool-zone:
    pools: {gpu: {zones: [use1-az4]}}
    says: [disruptive replaces-nodes pool gpu]
  higher-max:
    pools: {gpu: {max: 6}}
    says: [safe no-effect pool gpu]
  lower-max:
    pools: {gpu: {max: 2}}
    says: [disruptive removes-nodes pool gpu]
  higher-min:
    pools: {gpu: {min: 1}}
    says: [caution no-effect pool gpu]
  node-label:
    pools: {gpu: {labels: {owner: research}}}
    says: [safe no-effect pool gpu]
  evicting-taint:
    pools: {gpu: {taints: [{key: drain, effect: NoExecute}]}}
    says: [disruptive removes-pods pool gpu, caution restarts-pods chart nvidia-device-plugin]
  new-pool:
    pools: {cpu: {instanceType: c7i.4xlarge, max: 2}}
    says: [safe creates clusters.main.nodePools.cpu]
  removed-pool:
    pools: {gpu: $delete}
    says:
      - disruptive deletes-nodes pool gpu
      - caution deletes chart nvidia-device-plugin
  kubernetes-version:
    eks: {version: "1.35"}
    says:
      - disruptive rolls-gpu-nodes pool gpu
      - disruptive rolls-nodes pool system
      - caution upgrades-cluster cluster main
      - caution restarts-pods chart cluster-autoscaler
  tags:
    eks: {tags: {owner: research}}
    says: [disruptive rolls-gpu-nodes pool gpu, disruptive rolls-nodes pool system]
  endpoint:
    eks: {endpoint: {publicFrom: [203.0.113.0/24]}}
    says: [caution cuts-access cluster main]
  shorter-logs:
    eks: {logRetentionDays: 30}
    says: [data-loss deletes-data log group /aws/eks/main/cluster]
  nat-per-zone:
    eks: {network: {nat: perZone}}
    says: [caution in-place clusters.main.eks.network]
  addon-version:
    eks: {addons: {coredns: {version: v1.12.1-eksbuild.2}}}
    says: [caution restarts-pods add-on coredns]
  service-range:
    eks: {serviceCidr: 172.21.0.0/16}
    says:
      - disruptive refused this deploy
      - data-loss deletes-data cluster main
      - disruptive replaces-cluster cluster main
  cluster-name:
    eks: {name: other} # The VPC's range follows from it.
    says:
      - disruptive refused this deploy
      - data-loss deletes-data store fast
      - data-loss deletes-data cluster main
      - data-loss deletes-data log group /aws/eks/main/cluster
      - disruptive replaces-cluster cluster main
      - caution unassessed clusters.main.eks
  vpc-range:
    eks: {network: {cidr: 10.200.0.0/16}}
    says:
      - data-loss deletes-data store fast
      - disruptive refused this deploy
      - disruptive replaces-nodes pool gpu
      - disruptive replaces-nodes pool system
      - caution replaces clusters.main.eks.network
      - caution replaces storage.shared
      - caution unassessed clusters.main.eks.network
      - caution unassessed storage.fast
  renamed-kept-bucket:
    storage: {kept: {s3: {bucket: example-other}}}
    says: [disruptive strands-data store kept]
  renamed-bucket:
    storage: {scratchpad: {s3: {bucket: example-other}}}
    says: [disruptive refused this deploy, data-loss deletes-data store scratchpad]
  removed-kept-bucket:
    storage: {kept: $delete}
    says: [caution keeps-data store kept]
  removed-bucket:
    storage: {scratchpad: $delete}
    says: [data-loss deletes-data store scratchpad]
  delete-data-on:
    storage: {kept: {deleteData: true}}
    says: [caution keeps-data store kept]
  larger-lustre:
    storage: {fast: {lustre: {size: 4800Gi}}}
    says: [caution in-place store fast]
  smaller-lustre:
    storage: {fast: {lustre: {size: 1200Gi}}}
    says: [disruptive refused this deploy, data-loss deletes-data store fast]
  lustre-zone:
    storage: {fast: {lustre: {zone: use1-az4}}}
    says: [disruptive refused this deploy, data-loss deletes-data store fast]
  efs-owner:
    storage: {shared: {efs: {uid: 2000}}}
    says: [caution replaces storage.shared]
  efs-patch:
    storage: {shared: {patch: {performanceMode: maxIO, throughputMode: bursting}}}
    says: [disruptive strands-data store shared]
