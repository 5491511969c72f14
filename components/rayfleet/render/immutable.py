"""The fields of Kubernetes objects and Helm releases that cannot be edited in place.

Paths are Pulumi property paths. docs/testing.md says what the tables have been held to.
"""

from collections.abc import Mapping
from typing import Any

_SELECTOR = ("spec.selector",)
REPLACED: Mapping[str, tuple[str, ...]] = {
    "apps/Deployment": _SELECTOR,
    "apps/DaemonSet": _SELECTOR,
    "apps/StatefulSet": (
        *_SELECTOR,
        "spec.serviceName",
        "spec.podManagementPolicy",
        "spec.revisionHistoryLimit",
        "spec.volumeClaimTemplates",
    ),
    "batch/Job": (*_SELECTOR, "spec.template", "spec.completions", "spec.parallelism"),
    "PersistentVolume": ("spec.csi", "spec.nfs", "spec.hostPath", "spec.local"),
    "PersistentVolumeClaim": (
        *_SELECTOR,
        "spec.accessModes",
        "spec.storageClassName",
        "spec.volumeName",
    ),
    "ResourceQuota": ("spec.scopes",),
    "Secret": ("type",),
    "Service": ("spec.clusterIP",),
    "rbac.authorization.k8s.io/RoleBinding": ("roleRef",),
    "rbac.authorization.k8s.io/ClusterRoleBinding": ("roleRef",),
    "storage.k8s.io/StorageClass": ("parameters", "provisioner"),
}
"""By kind, the fields whose edit makes Pulumi's Kubernetes provider replace the object."""

MAY_BE_UNSET = object()
"""As a default: the field can be added and removed, but not changed."""


def _ray_cluster(at: str) -> dict[str, Any]:
    return {
        f"{at}.{key}": MAY_BE_UNSET for key in ("managedBy", "gcsFaultToleranceOptions.backend")
    }


_KARMADA_POLICY = {"spec.schedulerName": "default-scheduler"}
FIXED: Mapping[str, Mapping[str, Any]] = {
    "PersistentVolumeClaim": {"spec.volumeMode": "Filesystem", "spec.dataSource": None},
    "PersistentVolume": {"spec.volumeMode": "Filesystem"},
    "Service": {"spec.loadBalancerClass": MAY_BE_UNSET},
    "batch/Job": {"spec.completionMode": "NonIndexed", "spec.podFailurePolicy": None},
    "storage.k8s.io/StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "scheduling.k8s.io/PriorityClass": {"value": 0, "preemptionPolicy": "PreemptLowerPriority"},
    "networking.k8s.io/IngressClass": {"spec.controller": None},
    "node.k8s.io/RuntimeClass": {"handler": None},
    "ray.io/RayCluster": _ray_cluster("spec"),
    "ray.io/RayJob": {"spec.managedBy": MAY_BE_UNSET, **_ray_cluster("spec.rayClusterSpec")},
    "ray.io/RayCronJob": {
        "spec.jobTemplate.managedBy": MAY_BE_UNSET,
        **_ray_cluster("spec.jobTemplate.rayClusterSpec"),
    },
    "ray.io/RayService": {"spec.managedBy": MAY_BE_UNSET, **_ray_cluster("spec.rayClusterConfig")},
    "policy.karmada.io/PropagationPolicy": _KARMADA_POLICY,
    "policy.karmada.io/ClusterPropagationPolicy": _KARMADA_POLICY,
}
"""By kind, the fields whose edit the API server rejects and the provider does not turn into a
replacement, each with the value that its absence means."""

FIXED_VALUES: Mapping[str, Mapping[str, Any]] = {
    # These end up in the selector of a Deployment or DaemonSet that keeps its name.
    "kuberay-operator": {"values.nameOverride": "kuberay-operator"},
    "cluster-autoscaler": {"values.nameOverride": ""},
    "kube-prometheus-stack": {"values.nameOverride": ""},
    "karpenter": {"values.nameOverride": ""},
    "nvidia-device-plugin": {"values.selectorLabelsOverride": {}},
    "karmada": {
        # The chart starts every member as one of a new etcd cluster, and never adds or removes one.
        "values.etcd.internal.replicaCount": 1,
        "values.etcd.mode": "internal",
        # These end up in the StatefulSet's volumeClaimTemplates.
        "values.etcd.internal.storageType": "hostPath",
        "values.etcd.internal.pvc.size": "",
        "values.etcd.internal.pvc.storageClass": "",
    },
}
"""The same by chart, for values."""


def value_at(data: Any, path: str) -> Any:
    """None where there is none. `path` may end in one quoted key, as in `labels["a.b/c"]`."""
    dotted, _, quoted = path.removesuffix('"]').partition('["')
    for key in filter(None, (*dotted.split("."), quoted)):
        data = data.get(key) if isinstance(data, dict) else None
    return data
