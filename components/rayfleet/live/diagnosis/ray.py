"""The reasons why a Ray cluster or service is not ready, or a Ray job has not succeeded."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rayfleet.live.diagnosis.obstacle import (
    AT_ONCE,
    CONFIRMED,
    NOT_ARRIVING,
    Obstacle,
    recent_warnings,
)
from rayfleet.live.diagnosis.pods import exit_report, group_obstacles
from rayfleet.live.diagnosis.volcano import gang_obstacles
from rayfleet.live.observation import (
    Observation,
    at,
    condition,
    group_of,
    holds,
    newest_service_status,
)
from rayfleet.render.bundle import Data
from rayfleet.render.objects import REVISION_ANNOTATION
from rayfleet.render.ray.side_by_side import UPGRADE_ANNOTATION

ENDED_STATUSES = ("Complete", "Failed", "ValidationFailed")

_HEAD_GROUP = "headgroup"
_REFUSAL = re.compile(r"InvalidRay\w+(Spec|Metadata)")
# Not a full quota or a webhook that is down, which pass.
_POD_IS_REFUSED = re.compile(
    r"not found|was found|is invalid|violates PodSecurity|denied|must specify|usage per"
)
_MESSAGE_LINES = 20


def cluster(seen: Observation) -> Iterator[Obstacle]:
    found = _refusal(seen) or _cluster_obstacles(seen, seen.subject["spec"])
    yield from found
    if found and at(seen.subject, "metadata", "annotations", UPGRADE_ANNOTATION):
        yield Obstacle(
            "the address has not moved to it, and it keeps its room until a deploy succeeds: "
            "revert this edit before you try another"
        )


def service(seen: Observation) -> Iterator[Obstacle]:
    if not at(seen.subject, "spec", "suspend"):
        wanted = at(seen.subject, "spec", "rayClusterConfig")
        yield from _refusal(seen) or _cluster_obstacles(seen, wanted) or _not_serving(seen)


def job(seen: Observation) -> Iterator[Obstacle]:
    status = seen.subject.get("status", {})
    stage, outcome = status.get("jobDeploymentStatus"), status.get("jobStatus")
    if at(seen.subject, "spec", "suspend") or (stage, outcome) == ("Complete", "SUCCEEDED"):
        return
    if stage in ENDED_STATUSES:
        ending = f"it ended as {outcome or stage} ({status.get('reason') or stage})"
        failure = _with_message(ending, status.get("message"))
        yield replace(failure, give_up_after=AT_ONCE)
        if not failure.log and (exits := [e for e in seen.exits if e.state.get("exitCode")]):
            yield exit_report(exits)
    elif stage == "Running":
        yield Obstacle(f"it is {outcome or 'being submitted'}")
        if any(map(_is_submitter, seen.pods)):
            yield from group_obstacles(seen, "submitter", 1, _is_submitter, may_exit=True)
    else:
        wanted = at(seen.subject, "spec", "rayClusterSpec")
        starting = _refusal(seen) or (wanted and _cluster_obstacles(seen, wanted))
        yield from starting or [Obstacle(f"it is {stage or 'new'}")]


def _is_submitter(pod: Data) -> bool:
    return group_of(pod) is None


def _refusal(seen: Observation) -> list[Obstacle]:
    """The operator's refusal of the spec as it stands, and not of an earlier one."""
    versions = {at(owner, "metadata", "resourceVersion") for owner in (seen.subject, seen.cluster)}
    return [
        Obstacle(f"KubeRay refuses it: {event['message']}", AT_ONCE)
        for event in seen.events_of(seen.subject, seen.cluster)
        if at(event, "involvedObject", "resourceVersion") in versions
        and _REFUSAL.fullmatch(event.get("reason", ""))
    ][:1]


def _cluster_obstacles(seen: Observation, spec: Data) -> list[Obstacle]:
    if spec.get("suspend"):
        return []
    in_group = partial(_is_current, _revision(at(spec, "headGroupSpec", "template")))
    found = list(group_obstacles(seen, _HEAD_GROUP, 1, partial(in_group, _HEAD_GROUP)))
    no_head = bool(found)
    for group in spec.get("workerGroupSpecs", ()):
        name, needed = group["groupName"], _least_pods(group, spec)
        found += group_obstacles(seen, name, needed, partial(in_group, name), may_exit=no_head)
    if not found:
        return []
    found += gang_obstacles(seen)
    warnings = list(recent_warnings(seen, seen.subject, seen.cluster))
    if holds(seen.cluster, "ReplicaFailure"):
        message = condition(seen.cluster, "ReplicaFailure").get("message", "")
        patience = NOT_ARRIVING if _POD_IS_REFUSED.search(message) else None
        return [*found, Obstacle(" ".join(message.split()), patience, "pod refused")]
    if not (seen.pods or seen.exits or warnings):
        return [
            *found,
            Obstacle("is the KubeRay operator running, and does it watch this namespace?"),
        ]
    return found + warnings


def _is_current(revision: str | None, group: str, pod: Data) -> bool:
    return group_of(pod) == group and _revision(pod) == revision


def _revision(pod: Any) -> Any:
    return at(pod, "metadata", "annotations", REVISION_ANNOTATION)


def _least_pods(group: Data, cluster: Data) -> int:
    least: int = group.get("minReplicas", 0)
    if not cluster.get("enableInTreeAutoscaling"):
        least = max(least, min(group.get("replicas", 0), group["maxReplicas"]))
    return 0 if group.get("suspend") else least * int(group.get("numOfHosts", 1))


def _not_serving(seen: Observation) -> list[Obstacle]:
    found = []
    applications = at(newest_service_status(seen.subject), "applicationStatuses") or {}
    for name, application in applications.items():
        if (status := application.get("status")) != "RUNNING":
            report = _with_message(f"application {name} is {status}", application.get("message"))
            # Serve has given up by then, until it gets another configuration.
            patience = CONFIRMED if status == "DEPLOY_FAILED" else None
            found.append(replace(report, give_up_after=patience, key=f"{name} {status}"))
    if not holds(seen.subject, "Ready"):
        message = condition(seen.subject, "Ready").get("message", "it has no status")
        found.append(Obstacle(f"the service is not ready: {message}"))
    elif at(seen.subject, "status", "pendingServiceStatus", "rayClusterName"):
        found.append(Obstacle("traffic has not moved to the new cluster; the old one still serves"))
    return found and [*found, *recent_warnings(seen, seen.subject, seen.cluster)]


def _with_message(text: str, message: str | None) -> Obstacle:
    """Ray's messages are one line of summary, and then a traceback or a log."""
    first, *rest = (message or "").strip().splitlines() or [""]
    return Obstacle(f"{text}: {first}" if first else text, log=tuple(rest[-_MESSAGE_LINES:]))
