"""The kinds that several rules name."""

RAY_CLUSTER = "ray.io/RayCluster"
RAY_JOB = "ray.io/RayJob"
RAY_CRON_JOB = "ray.io/RayCronJob"
RAY_SERVICE = "ray.io/RayService"
RAY_KINDS = (RAY_CLUSTER, RAY_JOB, RAY_CRON_JOB, RAY_SERVICE)

VOLCANO_JOB = "batch.volcano.sh/Job"
VOLCANO_CRON_JOB = "batch.volcano.sh/CronJob"
VOLCANO_JOB_KINDS = (VOLCANO_JOB, VOLCANO_CRON_JOB)
QUEUE = "scheduling.volcano.sh/Queue"
POD_GROUP = "scheduling.volcano.sh/PodGroup"

CLUSTER_QUEUE = "kueue.x-k8s.io/ClusterQueue"
COHORT = "kueue.x-k8s.io/Cohort"
LOCAL_QUEUE = "kueue.x-k8s.io/LocalQueue"
RESOURCE_FLAVOR = "kueue.x-k8s.io/ResourceFlavor"

NODE_POOL = "karpenter.sh/NodePool"
NODE_OVERLAY = "karpenter.sh/NodeOverlay"
EC2_NODE_CLASS = "karpenter.k8s.aws/EC2NodeClass"

DEPLOYMENT = "apps/Deployment"
STATEFUL_SET = "apps/StatefulSet"
DAEMON_SET = "apps/DaemonSet"
PRIORITY_CLASS = "scheduling.k8s.io/PriorityClass"

CLAIM = "PersistentVolumeClaim"
