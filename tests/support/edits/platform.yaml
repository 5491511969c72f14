# Edits of access, volumes and stores. `says` starts one impact, whose level is the diff's unless
# `gravest` gives that. `words` are in some impact's detail. They are model-labelled.
bases:
  platform: tests/support/edits/Pulumi.platform.yaml
  eks: tests/edits/diff-store-rename/old.yaml
  fleet: tests/edits/diff-etcd-replicas/old.yaml
edits:
  # NetworkPolicies
  client-removed:
    from: &client {ray: {clusters: {train: {network: {clients: {lab: {cidr: 192.0.2.0/24}}}}}}}
    edit: {ray: {clusters: {train: {network: {clients: $delete}}}}}
    says: disruptive cuts-access NetworkPolicy/research/train-raycluster
    words: ingress from 192.0.2.0/24 on port 8265
  client-range-narrower:
    from: *client
    edit: {ray: {clusters: {train: {network: {clients: {lab: {cidr: 192.0.2.0/25}}}}}}}
    says: disruptive cuts-access
  client-range-wider:
    from: *client
    edit: {ray: {clusters: {train: {network: {clients: {lab: {cidr: 192.0.2.0/23}}}}}}}
    says: safe in-place
  client-gets-pod-labels:
    from: {ray: {clusters: {train: {network: {clients: {lab: {namespace: lab}}}}}}}
    edit: {ray: {clusters: {train: {network: {clients: {lab: {podLabels: {app: a}}}}}}}}
    says: disruptive cuts-access
  team-client-gets-ports:
    from: {teams: {lab: {network: {clients: {office: {ports: $delete}}}}}}
    edit: {teams: {lab: {network: {clients: {office: {ports: [80]}}}}}}
    says: disruptive cuts-access NetworkPolicy/lab/rayfleet-team
  team-boundary-on:
    from: {teams: {lab: {network: {policy: false, clients: $delete}}}}
    edit: {teams: {lab: {network: $delete}}}
    says: disruptive cuts-access NetworkPolicy/lab/rayfleet-team
  team-takes-a-namespace-in-use:
    edit: {teams: {research: {queues: [lab], stores: [bucket]}}}
    says: disruptive cuts-access NetworkPolicy/research/rayfleet-team
  policy-off:
    base: eks
    edit: {ray: {services: {chat: {network: {policy: false}}}}}
    says: caution deletes
  policy-off-inside-a-boundary:
    base: eks
    from: {ray: {clusters: {own: {version: "2.58.0", namespace: ml, queue: other, network: {clients: {a: {namespace: a}}}}}}}
    edit: {ray: {clusters: {own: {network: {policy: false, clients: $delete}}}}}
    says: disruptive cuts-access
    words: ingress from namespace a
  new-workload:
    edit: {ray: {clusters: {more: {version: "2.58.0", namespace: research, faultTolerance: {}, stores: [bucket]}}}}
    says: safe creates RayCluster/research/more
  new-team:
    base: eks
    edit: {teams: {vision: {queues: [other], stores: [home, ckpt], members: {groups: [vision]}}}}
    says: safe creates teams.vision
  new-dashboard:
    from: {clusters: {main: {ingress: {dashboards: {train: $delete}}}}}
    edit: {clusters: {main: {ingress: {dashboards: {train: {}}}}}}
    says: safe creates
  new-stores:
    base: eks
    edit: {storage: {more: {s3: {bucket: acme-more, create: true}}, files: {efs: {}}}}
    says: safe creates storage.more
  new-queue:
    base: eks
    edit: {volcano: {queues: {third: {}}}}
    says: safe creates
  new-placed-job:
    base: fleet
    edit: {ray: {jobs: {more: {version: "2.58.0", namespace: training, queue: training, entrypoint: run, placement: {}}}}}
    says: safe creates RayJob/training/more
  higher-max-in-a-fleet:
    base: fleet
    edit: {clusters: {west: {nodePools: {gpu: {max: 9}}}}}
    says: safe no-effect pool gpu
  # IAM, RBAC and addresses
  team-bucket-read-only:
    base: eks
    from: {teams: {ml: {stores: [ckpt]}}}
    edit: {teams: {ml: {stores: $delete, readOnlyStores: [ckpt]}}}
    says: disruptive cuts-access RolePolicy
    words: s3:PutObject
  team-bucket-writable:
    edit: {teams: {lab: {stores: [archive, bucket], readOnlyStores: $delete}}}
    says: safe in-place
  team-loses-its-bucket:
    edit: {teams: {lab: {readOnlyStores: $delete}}}
    says: disruptive cuts-access
    words: s3:GetObject
  team-volume-read-only:
    from: {monitoring: {logs: $delete}}
    edit: {teams: {lab: {stores: $delete, readOnlyStores: [archive, bucket]}}}
    says: disruptive cuts-access PersistentVolume
  scheduled-job-volume-read-only:
    from: {ray: {jobs: {nightly: {version: "2.58.0", entrypoint: run, schedule: "0 3 * * *", stores: [archive]}}}}
    edit: {ray: {jobs: {nightly: {stores: $delete, readOnlyStores: [archive]}}}}
    says: disruptive cuts-access RayCronJob
    words: writes to volume store-archive
  permissions-boundary:
    base: eks
    edit: {clusters: {main: {eks: {permissionsBoundary: "arn:aws:iam::111122223333:policy/cap"}}}}
    says: disruptive cuts-access Role/
  team-group-removed:
    edit: {teams: {lab: {members: {groups: $delete}}}}
    says: caution cuts-access RoleBinding/lab
    words: for Group lab
  team-role-removed:
    edit: {teams: {lab: {members: {roles: $delete}}}}
    says: caution cuts-access AccessEntry
  admin-replaced:
    base: eks
    edit: {clusters: {main: {eks: {adminRoles: ["arn:aws:iam::111122223333:role/other"]}}}}
    says: caution cuts-access AccessPolicyAssociation
  private-source-removed:
    base: eks
    from: {clusters: {main: {eks: {endpoint: {privateFrom: [10.8.0.0/16]}}}}}
    edit: {clusters: {main: {eks: {endpoint: {privateFrom: [10.8.0.0/17]}}}}}
    says: disruptive cuts-access SecurityGroupIngressRule
    words: tcp 443 with 10.8.0.0/16
  peering-off:
    base: fleet
    edit: {karmada: {members: {east: {peering: false}}}}
    says: disruptive cuts-access Route/
    words: traffic to 10.21.0.0/16
  one-nat-gateway:
    base: eks
    from: {clusters: {main: {eks: {network: {nat: perZone}}}}}
    edit: {clusters: {main: {eks: {network: {nat: $delete}}}}}
    says: caution in-place clusters.main.eks.network
  endpoint-opened-to-all:
    base: eks
    edit: {clusters: {main: {eks: {endpoint: $delete}}}}
    says: caution unassessed
  ingress-source-removed:
    edit: {clusters: {main: {ingress: {reachableFrom: [10.200.0.0/16]}}}}
    says: caution cuts-access Ingress
    words: callers from 10.201.0.0/16
  ingress-group-removed:
    edit: {clusters: {main: {ingress: {allow: {groups: [platform]}}}}}
    says: caution cuts-access Deployment
    words: logins of group research
  karmada-source-narrower:
    base: fleet
    edit: {karmada: {controlPlane: {endpoint: {publicFrom: [203.0.113.0/25]}}}}
    says: caution cuts-access Service
  stricter-pod-security:
    edit: {teams: {lab: {podSecurity: restricted}}}
    says: caution cuts-access Namespace/lab
  # Limits
  queue-gets-a-limit:
    edit: {volcano: {queues: {lab: {capability: {gpu: 4}}}}}
    says: caution lowers-limit Queue/lab
    words: nvidia.com/gpu from no limit to 4
  queue-gets-more-weight:
    edit: {volcano: {queues: {lab: {weight: 3}}}}
    says: caution in-place Queue/lab
  priority-changes:
    edit: {volcano: {priorityClasses: {urgent: {value: 5}}}}
    says: caution
  fewer-serve-replicas:
    base: eks
    from: {ray: {services: {chat: {applications: {chat: {deployments: {Model: {replicas: 2}}}}}}}}
    edit: {ray: {services: {chat: {applications: {chat: {deployments: {Model: {replicas: 1}}}}}}}}
    says: caution in-place RayService
  pod-defaults-chosen:
    edit: {ray: {clusters: {train: {podDefaults: 1}}}}
    says: disruptive restarts-ray-cluster
  service-follows-a-successor:
    from: {ray: {clusters: {next: {version: "2.58.0", upgrade: sideBySide}}}}
    edit: {ray: {clusters: {next: {env: {MODE: fast}}}}}
    says: caution in-place Service/default/next-active-svc
    gravest: disruptive
  # Fixed fields and volumes
  etcd-grows:
    base: fleet
    edit: {karmada: {controlPlane: {etcd: {size: 40Gi}}}}
    says: disruptive refused
    words: from 20Gi to 40Gi
  etcd-class:
    base: fleet
    edit: {karmada: {controlPlane: {etcd: {storageClass: io2}}}}
    says: disruptive refused
  etcd-members-by-values:
    base: fleet
    edit: {karmada: {controlPlane: {values: {etcd: {internal: {replicaCount: 5}}}}}}
    says: disruptive refused
  operator-selector:
    edit: {ray: {operator: {values: {nameOverride: other}}}}
    says: disruptive refused
  operator-renamed:
    edit: {ray: {operator: {values: {nameOverride: other, fullnameOverride: other}}}}
    says: caution restarts-pods
  ray-cluster-manager:
    from: {ray: {clusters: {train: {patch: {spec: {managedBy: ray.io/kuberay-operator}}}}}}
    edit: {ray: {clusters: {train: {patch: {spec: {managedBy: kueue.x-k8s.io/multikueue}}}}}}
    says: disruptive refused
  gcs-grows:
    edit: {ray: {clusters: {train: {faultTolerance: {server: {size: 16Gi}}}}}}
    says: caution in-place PersistentVolumeClaim
  gcs-class:
    edit: {ray: {clusters: {train: {faultTolerance: {server: {storageClass: io2}}}}}}
    says: disruptive refused
    gravest: data-loss
  gcs-scaled-to-none:
    edit: {ray: {clusters: {train: {faultTolerance: {server: {patch: {spec: {replicas: 0}}}}}}}}
    says: disruptive interrupts
  metrics-shrink:
    edit: {monitoring: {prometheus: {volume: {size: 10Gi}}}}
    says: disruptive refused
    gravest: data-loss
  metrics-grow:
    edit: {monitoring: {prometheus: {volume: {size: 100Gi}}}}
    says: caution no-effect chart monitoring
    words: stays at 50Gi
  metrics-class:
    edit: {monitoring: {prometheus: {volume: {storageClass: io2}}}}
    says: disruptive refused
  metrics-volume-off:
    edit: {monitoring: {prometheus: {volume: {enabled: false}}}}
    says: disruptive strands-data chart monitoring
  metrics-volume-on:
    from: {monitoring: {prometheus: {volume: {enabled: false}}}}
    edit: {monitoring: {prometheus: {volume: $delete}}}
    says: data-loss deletes-data chart monitoring
  grafana-volume-off:
    from: {monitoring: {operator: {values: {grafana: {persistence: {enabled: true, size: 5Gi}}}}}}
    edit: {monitoring: {operator: {values: $delete}}}
    says: data-loss deletes-data chart monitoring
    words: Helm deletes the volume of grafana.persistence
  # Stores
  nfs-path:
    edit: {storage: {archive: {nfs: {path: /other}}}}
    says: disruptive strands-data store archive
  bucket-prefix:
    edit: {storage: {bucket: {s3: {prefix: other}}}}
    says: disruptive strands-data store bucket
  existing-bucket:
    edit: {storage: {bucket: {s3: {bucket: example-other}}}}
    says: disruptive strands-data store bucket
  efs-becomes-lustre:
    base: eks
    edit: {storage: {home: {efs: $delete, lustre: {}}}}
    says: disruptive strands-data store home
  existing-store-renamed:
    from: {storage: {old: {nfs: {server: a.example.com}}}, teams: {lab: {stores: [old]}}}
    edit: {storage: {old: $delete, new: {nfs: {server: a.example.com}}}, teams: {lab: {stores: [new]}}}
    says: caution keeps-data PersistentVolumeClaim
  created-bucket-renamed:
    base: eks
    from: {storage: {old: {s3: {bucket: acme-old, create: true}}}}
    edit: {storage: {old: $delete, new: {s3: {bucket: acme-old, create: true}}}}
    says: disruptive refused
    words: S3 refuses to create it again
  # What somebody else made
  bucket-taken-over:
    from: {storage: {bucket: {s3: {region: $delete}}}}
    edit: {storage: {bucket: {s3: {create: true}}}}
    says: caution creates storage.bucket.s3
  operator-taken-over:
    from: {ray: {operator: {install: false}}}
    edit: {ray: {operator: $delete}}
    says: caution creates ray.operator
  namespace-taken-over:
    from: {clusters: {main: {namespaces: {research: {create: false}}}}}
    edit: {clusters: {main: {namespaces: $delete}}}
    says: disruptive refused
