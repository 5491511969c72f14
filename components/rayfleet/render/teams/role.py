"""The RBAC roles and bindings of a team's members."""

from collections.abc import Mapping, Sequence

from rayfleet.conventions.labels import TEAM_LABEL
from rayfleet.render.bundle import Data
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.teams.names import (
    NAMESPACED_NAME,
    TEAM_WORKLOAD_KINDS,
    WRITTEN_KINDS,
    cluster_wide_name,
)
from rayfleet.spec.teams.team import TeamSpec, group_of

Resources = Mapping[str, Sequence[str]]

_RBAC = "rbac.authorization.k8s.io"
_READ = ("get", "list", "watch")
_WRITE = (*_READ, "create", "update", "patch", "delete", "deletecollection")

_SEEN: Resources = {
    "": ("events", "persistentvolumeclaims", "pods", "pods/log", "serviceaccounts", "services"),
    "batch": ("jobs",),
    "discovery.k8s.io": ("endpointslices",),
    "events.k8s.io": ("events",),
    "gateway.networking.k8s.io": ("gateways",),
    "kueue.x-k8s.io": ("localqueues", "workloads"),
    "metrics.k8s.io": ("pods",),
    "scheduling.volcano.sh": ("podgroups",),
}
_SEEN_CLUSTER_WIDE: Resources = {
    "scheduling.k8s.io": ("priorityclasses",),
    "scheduling.volcano.sh": ("queues",),
}
# For `rayfleet why` and `submit`. Not nodes, which list every team's images, nor other namespaces'
# PodGroups and Workloads, which carry their owners' annotations and pod templates.
_CAPACITY: Resources = {
    "karpenter.sh": ("nodeclaims", "nodepools"),
    "kueue.x-k8s.io": ("clusterqueues", "cohorts", "resourceflavors"),
}
# Not OverridePolicies: Karmada applies what they make with its own rights.
_WRITTEN_ON_CONTROL_PLANE = (*TEAM_WORKLOAD_KINDS, "policy.karmada.io/PropagationPolicy")
_SEEN_ON_CONTROL_PLANE: Resources = {"": ("events",), "work.karmada.io": ("resourcebindings",)}


def cluster_access(team: str, spec: TeamSpec) -> list[Data]:
    rules = [
        *_rules(_resources(WRITTEN_KINDS), _WRITE),
        *_rules(_SEEN, _READ),
        *_rules({"": ("pods",)}, ("delete",)),
        *_rules({"": ("pods/exec", "pods/portforward")}, ("get", "create")),
    ]
    return _granted(team, spec, rules, {**_SEEN_CLUSTER_WIDE, **_CAPACITY})


def control_plane_access(team: str, spec: TeamSpec) -> list[Data]:
    rules = [
        *_rules(_resources(_WRITTEN_ON_CONTROL_PLANE), _WRITE),
        *_rules(_SEEN_ON_CONTROL_PLANE, _READ),
    ]
    return _granted(team, spec, rules, _SEEN_CLUSTER_WIDE)


def _resources(kinds: Sequence[str]) -> Resources:
    by_group: dict[str, list[str]] = {}
    for kind in kinds:
        group, _, name = kind.lower().rpartition("/")
        by_group.setdefault(group, []).append(f"{name[:-1]}ies" if name[-1] == "y" else f"{name}s")
    return by_group


def _rules(resources: Resources, verbs: Sequence[str]) -> list[Data]:
    return [
        {"apiGroups": [group], "resources": list(plurals), "verbs": list(verbs)}
        for group, plurals in resources.items()
    ]


def _granted(team: str, spec: TeamSpec, rules: list[Data], cluster_wide: Resources) -> list[Data]:
    groups = [group_of(team), *sorted(set(spec.members.groups) - {group_of(team)})]
    subjects = [
        {"apiGroup": _RBAC, "kind": kind, "name": name}
        for kind, names in (("Group", groups), ("User", sorted(set(spec.members.users))))
        for name in names
    ]
    # In a Role, this reaches only the team's own.
    own_namespace = _rules({"": ("namespaces",)}, ("get",))
    roles = (
        ("ClusterRole", cluster_wide_name(team), None, _rules(cluster_wide, _READ)),
        ("Role", NAMESPACED_NAME, spec.namespace_of(team), [*rules, *own_namespace]),
    )
    api, labels, objects = f"{_RBAC}/v1", {TEAM_LABEL: team}, []
    for kind, name, namespace, granted in roles:
        role = {"apiGroup": _RBAC, "kind": kind, "name": name}
        objects += [
            kubernetes_object(api, kind, name, namespace, labels=labels, rules=granted),
            kubernetes_object(
                api,
                f"{kind}Binding",
                name,
                namespace,
                labels=labels,
                roleRef=role,
                subjects=subjects,
            ),
        ]
    return objects
