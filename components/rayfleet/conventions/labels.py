"""Keys of well-known labels, annotations and taints. A key that one module uses stays there."""

# Kubernetes
APP_NAME_LABEL = "app.kubernetes.io/name"
CREATED_BY_LABEL = "app.kubernetes.io/created-by"
JOB_NAME_LABEL = "batch.kubernetes.io/job-name"
NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name"
POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce"

# Nodes
HOSTNAME_LABEL = "kubernetes.io/hostname"
OS_LABEL = "kubernetes.io/os"
ARCHITECTURE_LABEL = "kubernetes.io/arch"
INSTANCE_TYPE_LABEL = "node.kubernetes.io/instance-type"
ZONE_LABEL = "topology.kubernetes.io/zone"
CAPACITY_TYPE_LABEL = "eks.amazonaws.com/capacityType"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"

# KubeRay
RAY_CLUSTER_LABEL = "ray.io/cluster"
RAY_GROUP_LABEL = "ray.io/group"
RAY_IDENTIFIER_LABEL = "ray.io/identifier"
RAY_NODE_LABEL = "ray.io/is-ray-node"
RAY_NODE_TYPE_LABEL = "ray.io/node-type"
RAY_SERVE_LABEL = "ray.io/serve"
RAY_PRIORITY_LABEL = "ray.io/priority-class-name"

# Volcano
QUEUE_LABEL = "volcano.sh/queue-name"
QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"
GROUP_NAME_ANNOTATION = "scheduling.k8s.io/group-name"
MIN_MEMBER_ANNOTATION = "scheduling.volcano.sh/group-min-member"
VOLCANO_JOB_NAME_LABEL = "volcano.sh/job-name"
VOLCANO_JOB_NAMESPACE_LABEL = "volcano.sh/job-namespace"
VOLCANO_TASK_LABEL = "volcano.sh/task-spec"
TOPOLOGY_MODE_LABEL = "volcano.sh/network-topology-mode"
TOPOLOGY_TIER_LABEL = "volcano.sh/network-topology-highest-tier-allowed"
PREEMPTABLE = "volcano.sh/preemptable"
QOS_LEVEL = "volcano.sh/qos-level"
BURST = "volcano.sh/enable-quota-burst"
COLOCATION_LABEL = "volcano.sh/colocation"
OVERSUBSCRIPTION_LABEL = "volcano.sh/oversubscription"
EVICTING_TAINT_KEY = "volcano.sh/offline-job-evicting"

# Karpenter
NODE_POOL_LABEL = "karpenter.sh/nodepool"
KARPENTER_CAPACITY_LABEL = "karpenter.sh/capacity-type"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"

# Kueue
KUEUE_QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
KUEUE_ELASTIC_ANNOTATION = "kueue.x-k8s.io/elastic-job"
KUEUE_GROUP_LABEL = "kueue.x-k8s.io/pod-group-name"
KUEUE_GROUP_SIZE_ANNOTATION = "kueue.x-k8s.io/pod-group-total-count"

# Karmada
SKIP_PROPAGATION_LABEL = "namespace.karmada.io/skip-auto-propagation"

# AWS
AWS_LOAD_BALANCER_PREFIX = "service.beta.kubernetes.io/aws-load-balancer-"

# rayfleet
TEAM_LABEL = "rayfleet.io/team"
WORKLOAD_LABEL = "rayfleet.io/workload"
DEMANDS_ANNOTATION = "rayfleet.io/demands"
WAIVERS_ANNOTATION = "rayfleet.io/waivers"
UPGRADE_ANNOTATION = "rayfleet.io/upgrade"
SIDE_BY_SIDE = "sideBySide"

# Of the nodes of a pool
ZONE_ID_LABEL = "topology.k8s.aws/zone-id"
POOL_LABEL = "rayfleet.io/pool"
GPU_PRESENT_LABEL = "nvidia.com/gpu.present"
