"""A cluster's own `networkPolicy` field."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import choices, shown

_UNRESTRICTED = {"DenyAllEgress": "ingressRules", "DenyAllIngress": "egressRules"}


@rule("ray/invalid-network-policy", *kinds.RAY_KINDS)
def invalid_network_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """networkPolicy has rules only for a direction that it restricts, and for groups that exist.

    KubeRay otherwise starts no pod.
    """
    cluster = cluster_of(subject)
    if "networkPolicy" not in cluster.keys:
        return
    policy = cluster.spec["networkPolicy"]
    mode = policy["mode"].text() or "DenyAll"
    if key := _UNRESTRICTED.get(mode):
        for holder in (policy["head"], policy["worker"], *policy["workerGroups"]):
            if holder[key].raw:
                yield error(
                    holder[key],
                    f"{key} cannot be set in the mode {mode}, which leaves that direction open.",
                    "Remove them, or use DenyAll.",
                )
    names = [group.name for group in cluster.workers]
    for item in policy["workerGroups"]:
        if (name := item["groupName"].text()) and name not in names:
            yield error(
                item["groupName"], f"There is no worker group {shown(name)}.", choices(name, names)
            )
