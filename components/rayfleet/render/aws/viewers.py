"""The ClusterRole of an EKS cluster's `viewerRoles`.

AmazonEKSViewPolicy is a fixed list of built-in kinds. It has no nodes, volumes, metrics or custom
resources, and nothing can be aggregated into it.
"""

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Manifest
from rayfleet.render.objects import kubernetes_object
from rayfleet.spec.aws.eks import EksSpec

VIEWERS_GROUP = "rayfleet:viewers"

_RBAC = "rbac.authorization.k8s.io"
_NAME = "rayfleet-viewers"
# No kind of these groups holds a credential.
_WHOLE_GROUPS = (
    "apiextensions.k8s.io",
    "batch.volcano.sh",
    "bus.volcano.sh",
    "config.volcano.sh",
    "events.k8s.io",
    "flow.volcano.sh",
    "metrics.k8s.io",
    "nodeinfo.volcano.sh",
    "ray.io",
    "scheduling.k8s.io",
    "scheduling.volcano.sh",
    "shard.volcano.sh",
    "storage.k8s.io",
    "topology.volcano.sh",
)
_KINDS = {
    "": ["nodes", "persistentvolumes"],
    "monitoring.coreos.com": ["podmonitors", "prometheusrules", "servicemonitors"],
}


def render_viewer_access(spec: EksSpec, origin: FieldPath = ()) -> list[Manifest]:
    if not spec.viewer_roles:
        return []
    verbs = ["get", "list", "watch"]
    rules = [
        {"apiGroups": list(_WHOLE_GROUPS), "resources": ["*"], "verbs": verbs},
        *({"apiGroups": [g], "resources": kinds, "verbs": verbs} for g, kinds in _KINDS.items()),
    ]
    role = kubernetes_object(f"{_RBAC}/v1", "ClusterRole", _NAME, rules=rules)
    binding = kubernetes_object(
        f"{_RBAC}/v1",
        "ClusterRoleBinding",
        _NAME,
        roleRef={"apiGroup": _RBAC, "kind": "ClusterRole", "name": _NAME},
        subjects=[{"apiGroup": _RBAC, "kind": "Group", "name": VIEWERS_GROUP}],
    )
    return [Manifest(body, (*origin, "viewerRoles")) for body in (role, binding)]
