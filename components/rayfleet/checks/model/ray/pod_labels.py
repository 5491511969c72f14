"""The labels that a Ray object's pods will have."""

from rayfleet.checks import kinds
from rayfleet.checks.model.ray.cluster import Group
from rayfleet.checks.scope import Subject
from rayfleet.conventions.labels import (
    APP_NAME_LABEL,
    CREATED_BY_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_GROUP_LABEL,
    RAY_IDENTIFIER_LABEL,
    RAY_NODE_LABEL,
    RAY_NODE_TYPE_LABEL,
    RAY_SERVE_LABEL,
)

DEFAULT_LABELS = {
    APP_NAME_LABEL: "kuberay",
    CREATED_BY_LABEL: "kuberay-operator",
}


def cluster_name(subject: Subject) -> str:
    """The RayCluster's name. That of a job or a service has a random suffix."""
    return subject.name if subject.kind == kinds.RAY_CLUSTER else f"{subject.name}-?????"


def pod_labels(subject: Subject, group: Group) -> dict[str, str]:
    name, role = cluster_name(subject), "head" if group.is_head else "worker"
    return {
        RAY_NODE_LABEL: "yes",
        RAY_IDENTIFIER_LABEL: f"{name}-{role}",
        **({RAY_SERVE_LABEL: "true"} if subject.kind == kinds.RAY_SERVICE else {}),
        **DEFAULT_LABELS,
        **group.spec["template"]["metadata"]["labels"].texts(),
        **group.spec["labels"].texts(),
        RAY_CLUSTER_LABEL: name,
        RAY_NODE_TYPE_LABEL: role,
        RAY_GROUP_LABEL: group.name,
    }
