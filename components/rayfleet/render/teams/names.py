"""Names that a team's objects, its admission policy and the rules share."""

NAMESPACE_ANNOTATION = "rayfleet.io/namespace"
QUEUES_ANNOTATION = "rayfleet.io/queues"
PRIORITY_CLASSES_ANNOTATION = "rayfleet.io/priority-classes"
LOCAL_QUEUES_ANNOTATION = "rayfleet.io/local-queues"
"""Where the team must go through Kueue."""
WITHOUT_VOLCANO_ANNOTATION = "rayfleet.io/without-volcano"

NAMESPACED_NAME = "rayfleet-team"

SCHEDULED_BY_LABEL = "ray.io/cronjob-name"
VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES"
NO_DEVICES = ("", "none", "void")

ACCELERATOR = r"^(nvidia[.]com/|aws[.]amazon[.]com/neuron|habana[.]ai/|google[.]com/tpu)|gpu"
"""A regex for accelerator resource names, including MIG slices, shared GPUs and vGPUs."""

PLACEABLE_KINDS = ("ConfigMap", "Job", "RayCluster", "RayCronJob", "RayJob", "RayService", "Secret")
"""The kinds that a team may have Karmada propagate to members."""


def cluster_wide_name(team: str) -> str:
    return f"{NAMESPACED_NAME}-{team}"


# Not Volcano's Commands: one in any namespace can close any queue.
TEAM_WORKLOAD_KINDS = (
    "ConfigMap",
    "Secret",
    "batch.volcano.sh/CronJob",
    "batch.volcano.sh/Job",
    "ray.io/RayCluster",
    "ray.io/RayCronJob",
    "ray.io/RayJob",
    "ray.io/RayService",
)
WRITTEN_KINDS = (
    *TEAM_WORKLOAD_KINDS,
    "config.volcano.sh/ColocationConfiguration",
    "networking.k8s.io/NetworkPolicy",
)
