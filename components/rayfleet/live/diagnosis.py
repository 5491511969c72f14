"""The reasons why a Ray workload is not ready, as a pure function of the observed objects."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rayfleet.conventions.labels import GROUP_NAME_ANNOTATION, RAY_GROUP_LABEL
from rayfleet.render.bundle import Data
from rayfleet.render.objects import REVISION_ANNOTATION
from rayfleet.render.ray.side_by_side import UPGRADE_ANNOTATION

_REFUSAL = re.compile(r"InvalidRay\w+(Spec|Metadata)")
_STARTING = ("ContainerCreating", "PodInitializing")


@dataclass(frozen=True)
class Observation:
    workload: Data
    cluster: Data | None = None
    """The workload itself, or the newest RayCluster of a service."""
    pods: list[Data] = field(default_factory=list)
    warnings: list[Data] = field(default_factory=list)
    gang: Data | None = None
    """The PodGroup, under Volcano."""


def cluster_name_of(workload: Data) -> str | None:
    if workload["kind"] == "RayCluster":
        return str(workload["metadata"]["name"])
    name = _at(_newest_service_status(workload), "rayClusterName")
    return str(name) if name else None


def gang_name_of(pods: list[Data]) -> str | None:
    names = (_at(pod, "metadata", "annotations", GROUP_NAME_ANNOTATION) for pod in pods)
    return next(filter(None, names), None)


def rejection(seen: Observation) -> str | None:
    """The operator's refusal of the spec as it stands, which no waiting will cure."""
    versions = {
        _at(owner, "metadata", "resourceVersion") for owner in (seen.workload, seen.cluster)
    }
    for event in seen.warnings:
        current = _at(event, "involvedObject", "resourceVersion") in versions
        if current and _REFUSAL.fullmatch(event["reason"]):
            return str(event["message"])
    return None


def obstacles(seen: Observation) -> list[str]:
    """Empty when the workload is ready in the form that its spec now has."""
    if _at(seen.workload, "spec", "suspend"):
        return []
    serves = seen.workload["kind"] == "RayService"
    wanted = _at(seen.workload, "spec", "rayClusterConfig") if serves else seen.workload["spec"]
    revision = _revision(_at(wanted, "headGroupSpec", "template"))
    pods = [
        pod
        for pod in seen.pods
        if _revision(pod) == revision and not _at(pod, "metadata", "deletionTimestamp")
    ]
    found = list(_pod_obstacles(wanted, pods))
    if serves and not found:
        found = list(_service_obstacles(seen.workload))
    if seen.gang and any(not _at(pod, "spec", "nodeName") for pod in pods) and found:
        found.append(_gang_needs(seen.gang["spec"]))
    if found:
        found += dict.fromkeys(f"{e['reason']}: {e['message']}" for e in seen.warnings[-3:])
    if found and not pods and not seen.warnings:
        found.append("is the KubeRay operator running, and does it watch this namespace?")
    if found and _at(seen.workload, "metadata", "annotations", UPGRADE_ANNOTATION):
        found.append(
            "the address has not moved to it, and it keeps its room until a deploy succeeds: "
            "revert this edit before you try another"
        )
    return found


def _pod_obstacles(cluster: Data, pods: list[Data]) -> Iterator[str]:
    needed = {"headgroup": 1} | {
        group["groupName"]: _least_pods(group, bool(cluster.get("enableInTreeAutoscaling")))
        for group in cluster.get("workerGroupSpecs", [])
    }
    for group, count in needed.items():
        members = [pod for pod in pods if pod["metadata"]["labels"].get(RAY_GROUP_LABEL) == group]
        waiting = [pod for pod in members if _condition(pod, "Ready").get("status") != "True"]
        if (ready := len(members) - len(waiting)) >= count:
            continue
        yield f"{group}: {ready} of {count} pods ready" + ("" if members else "; none was created")
        by_cause = defaultdict(list)
        for pod in waiting:
            by_cause[_why_not_ready(pod)].append(pod["metadata"]["name"])
        for cause, names in list(by_cause.items())[:3]:
            yield f"  {names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {cause}"


def _gang_needs(gang: Data) -> str:
    amounts = ", ".join(f"{k} {v}" for k, v in sorted(gang.get("minResources", {}).items()))
    return (
        f"the gang starts only when the nodes and queue '{gang.get('queue', 'default')}' have "
        f"room for all {gang.get('minMember')} pods at once: {amounts}"
    )


def _least_pods(group: Data, autoscaling: bool) -> int:
    least: int = group.get("minReplicas", 0)
    if not autoscaling:
        least = max(least, min(group.get("replicas", 0), group["maxReplicas"]))
    return 0 if group.get("suspend") else least * int(group.get("numOfHosts", 1))


def _why_not_ready(pod: Data) -> str:
    if not _at(pod, "spec", "nodeName"):
        scheduled = _condition(pod, "PodScheduled")
        if message := scheduled.get("message"):
            fits = "can possibly be assigned" in message
            return "would fit, but waits for its gang" if fits else f"not scheduled: {message}"
        return f"scheduler {_at(pod, 'spec', 'schedulerName')} has not looked at it; is it running?"
    statuses = [
        status
        for key in ("containerStatuses", "initContainerStatuses")
        for status in _at(pod, "status", key) or []
    ]
    for status in statuses:
        ended = _at(status, "state", "terminated") or _at(status, "lastState", "terminated")
        if ended and ended.get("exitCode"):
            return f"{status['name']} exited with {ended['exitCode']} ({ended.get('reason')})"
        waiting = _at(status, "state", "waiting")
        if waiting and waiting.get("reason") not in _STARTING:
            return f"{status['name']}: {waiting.get('reason')}: {waiting.get('message', '')}"
    return _at(pod, "status", "message") or "still starting (pulling, mounting, or not yet healthy)"


def _service_obstacles(service: Data) -> Iterator[str]:
    applications = _at(_newest_service_status(service), "applicationStatuses") or {}
    for name, application in applications.items():
        if application.get("status") != "RUNNING":
            yield f"application {name} is {application.get('status')}: {application.get('message')}"
    ready = _condition(service, "Ready")
    if ready.get("status") != "True":
        yield f"the service is not ready: {ready.get('message', 'it has no status')}"
    elif _at(service, "status", "pendingServiceStatus", "rayClusterName"):
        yield "traffic has not moved to the new cluster; the old one still serves"


def _newest_service_status(service: Data) -> Any:
    pending = _at(service, "status", "pendingServiceStatus")
    return (
        pending if _at(pending, "rayClusterName") else _at(service, "status", "activeServiceStatus")
    )


def _revision(pod: Any) -> Any:
    return _at(pod, "metadata", "annotations", REVISION_ANNOTATION)


def _condition(owner: Data, kind: str) -> Data:
    return next((c for c in _at(owner, "status", "conditions") or [] if c["type"] == kind), {})


def _at(data: Any, *path: str) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data
