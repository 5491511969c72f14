"""The NetworkPolicies of a Ray pod, with the one that KubeRay makes."""

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import namespace_of
from rayfleet.checks.model.kubernetes.network_policies import Fence
from rayfleet.checks.model.ray.cluster import Group, cluster_of
from rayfleet.checks.model.ray.pod_labels import cluster_name, pod_labels
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import RAY_CLUSTER_LABEL


class IsolatingPolicies(Fence):
    def __init__(self, subject: Subject, group: Group, direction: str, scope: Scope) -> None:
        super().__init__(namespace_of(subject), pod_labels(subject, group), direction, scope)
        self.at = group.spec
        self.is_own = False
        """KubeRay's own policy is among them."""
        policy = cluster_of(subject).spec["networkPolicy"]
        mode = policy["mode"].text() or "DenyAll"
        if not policy or mode not in ("DenyAll", f"DenyAll{direction.title()}"):
            return
        self.is_own, self.at = True, policy
        self.sources.append(f"networkPolicy mode {mode}")
        holders = [policy["head" if group.is_head else "worker"]]
        holders += (item for item in policy["workerGroups"] if item["groupName"].raw == group.name)
        self.rules += (item for holder in holders for item in holder[f"{direction}Rules"])
        own_pods = {"podSelector": {"matchLabels": {RAY_CLUSTER_LABEL: cluster_name(subject)}}}
        self.rules.append(Field({self._peers: [own_pods]}))
