"""A RayJob's submitter container."""

from rayfleet.checks.field import Field
from rayfleet.checks.model.embedded import Embedded, embedded_yaml
from rayfleet.checks.model.ray.cluster import RayClusterView, cluster_of
from rayfleet.checks.scope import Subject, per_subject


def submitted_through_shell(cluster: RayClusterView) -> bool:
    """Whether KubeRay writes the `ray job submit` line."""
    mode = cluster.submission_mode
    return mode == "SidecarMode" or (
        mode == "K8sJobMode" and not submitter_container(cluster)["command"].raw
    )


def submitter_container(cluster: RayClusterView) -> Field:
    return cluster.job["submitterPodTemplate"]["spec"]["containers"][0]


@per_subject
def runtime_env_of(subject: Subject) -> Embedded:
    return embedded_yaml(cluster_of(subject).job["runtimeEnvYAML"])
