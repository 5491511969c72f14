"""Upgrades of Ray clusters and services that have begun and not ended."""

from collections.abc import Iterator

from rayfleet.conventions.labels import RAY_CLUSTER_LABEL, UPGRADE_ANNOTATION, WORKLOAD_LABEL
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.observation import (
    Observation,
    at,
    condition,
    holds,
    name_of,
    ray_cluster_name,
    revision_in,
)
from rayfleet.wording import counted


def of_cluster(seen: Observation) -> Iterator[Obstacle]:
    wanted = revision_in(at(seen.subject, "spec", "headGroupSpec", "template"))
    if at(seen.subject, "metadata", "annotations", UPGRADE_ANNOTATION):
        yield Obstacle(
            "the address has not moved to it, and it keeps its room until a deploy succeeds: "
            "revert this edit before you try another",
            cause=Cause.UPGRADE if _has_predecessor(seen) else None,
        )
    elif old := sum(revision_in(pod) != wanted for pod in seen.pods):
        fix = "KubeRay replaces them only with upgradeStrategy Recreate. Otherwise delete them."
        yield because(Cause.UPGRADE, f"it still has {counted(old, 'pod')} of an earlier spec", fix)


def of_service(seen: Observation) -> Iterator[Obstacle]:
    status = seen.subject.get("status")
    old, new = at(status, "activeServiceStatus", "rayClusterName"), ray_cluster_name(seen.subject)
    if not old or old == new:
        return
    text = f"RayCluster {old} keeps the traffic and its room until {new} is ready beside it"
    fix = "An upgrade needs room for both clusters at once. Reverting the edit ends it."
    if moved := at(status, "pendingServiceStatus", "trafficRoutedPercent"):
        text = f"{moved}% of the traffic has moved from RayCluster {old} to {new}"
    if seen.gateway and (
        lacking := [kind for kind in ("Accepted", "Programmed") if not holds(seen.gateway, kind)]
    ):
        told = condition(seen.gateway, lacking[0]).get("message", "it has no status")
        text += f". No traffic moves while Gateway {name_of(seen.gateway)} is not {lacking[0]}: "
        text, fix = text + told, "The controller of its GatewayClass has to run, and to accept it."
    yield because(Cause.UPGRADE, text, fix)


def _has_predecessor(seen: Observation) -> bool:
    template = at(seen.subject, "spec", "headGroupSpec", "template")
    workload = at(template, "metadata", "labels", WORKLOAD_LABEL)
    labels = (at(pod, "metadata", "labels") or {} for pod in seen.around.neighbours)
    clusters = {one.get(RAY_CLUSTER_LABEL) for one in labels if one.get(WORKLOAD_LABEL) == workload}
    return bool(clusters - {name_of(seen.subject), None})
