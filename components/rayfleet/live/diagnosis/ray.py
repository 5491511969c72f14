"""The reasons why a Ray cluster or service is not ready, or a Ray job has not succeeded."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rayfleet.live.diagnosis import kueue, upgrades
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.exits import exit_report
from rayfleet.live.diagnosis.obstacle import (
    AT_ONCE,
    CONFIRMED,
    NOT_ARRIVING,
    Obstacle,
    because,
    recent_warnings,
)
from rayfleet.live.diagnosis.pods import group_obstacles, running
from rayfleet.live.diagnosis.ray_endings import ending, with_message
from rayfleet.live.diagnosis.volcano import gang_obstacles
from rayfleet.live.observation import (
    HEAD_GROUP,
    Observation,
    at,
    condition,
    group_of,
    holds,
    is_suspended,
    newest_service_status,
    ray_cluster_name,
    revision_in,
)
from rayfleet.render.bundle import Data

ENDED_STATUSES = ("Complete", "Failed", "ValidationFailed")

_REFUSAL = re.compile(r"InvalidRay\w+(Spec|Metadata)")
# Not a full quota or a webhook that is down, which pass.
_POD_IS_REFUSED = re.compile(
    r"not found|was found|is invalid|violates PodSecurity|denied|must specify|usage per"
)
_SUBMISSION_SECONDS = 30
_HELD = Obstacle("Kueue keeps it suspended")


def cluster(seen: Observation) -> Iterator[Obstacle]:
    found = _refusal(seen) or _cluster_obstacles(seen, seen.subject["spec"])
    yield from found
    if found:
        yield from upgrades.of_cluster(seen)


def service(seen: Observation) -> Iterator[Obstacle]:
    if at(seen.subject, "spec", "suspend"):
        yield from [_HELD] * kueue.holds_back(seen.subject)
        return
    wanted = at(seen.subject, "spec", "rayClusterConfig")
    found = _refusal(seen) or _cluster_obstacles(seen, wanted) or _not_serving(seen)
    yield from found
    if found:
        yield from upgrades.of_service(seen)


def job(seen: Observation) -> Iterator[Obstacle]:
    status = seen.subject.get("status", {})
    stage, outcome = status.get("jobDeploymentStatus"), status.get("jobStatus")
    if (stage, outcome) == ("Complete", "SUCCEEDED"):
        return
    if stage in ENDED_STATUSES:
        failure = ending(seen.subject)
        yield replace(failure, give_up_after=AT_ONCE)
        if not failure.log and (exits := [e for e in seen.exits if e.state.get("exitCode")]):
            yield exit_report(exits)
    elif is_suspended(seen.subject):
        yield from [_HELD] * kueue.holds_back(seen.subject)
    elif stage == "Running":
        yield _submitted(seen, outcome, status.get("message"))
        if any(map(_is_submitter, seen.pods)):
            yield from group_obstacles(seen, "submitter", 1, _is_submitter, may_exit=True)
        else:
            yield from recent_warnings(seen, seen.submitter)
    else:
        yield from _refusal(seen) or _without_cluster(seen) or [_before_submission(stage)]


def _submitted(seen: Observation, outcome: str | None, message: str | None) -> Obstacle:
    if outcome == "PENDING":
        return replace(with_message("it is PENDING", message), cause=Cause.STARTING)
    if outcome == "RUNNING":
        return running(seen, outcome)
    submitter = at(seen.submitter, "metadata", "creationTimestamp")
    cause = Cause.STARTING if submitter and seen.age(submitter) < _SUBMISSION_SECONDS else None
    return Obstacle(f"it is {outcome or 'being submitted'}", cause=cause)


def _without_cluster(seen: Observation) -> list[Obstacle]:
    if not at(seen.subject, "spec", "clusterSelector"):
        return _cluster_obstacles(seen, at(seen.subject, "spec", "rayClusterSpec") or {})
    if seen.cluster:
        return _cluster_obstacles(seen, seen.cluster["spec"])
    text = f"there is no RayCluster {ray_cluster_name(seen.subject)} in its namespace"
    return [because(Cause.NO_CLUSTER, text, "Create it, or correct the job's clusterSelector.")]


def _before_submission(stage: str | None) -> Obstacle:
    if stage == "Waiting":
        fix = "Submit it to the cluster, and write its id into spec.jobId."
        return because(Cause.STARTING, "it is Waiting for a client to submit it", fix)
    return Obstacle(f"it is {stage or 'new'}")


def _is_submitter(pod: Data) -> bool:
    return group_of(pod) is None


def _refusal(seen: Observation) -> list[Obstacle]:
    """The operator's refusal of the spec as it stands, and not of an earlier one."""
    versions = {at(owner, "metadata", "resourceVersion") for owner in (seen.subject, seen.cluster)}
    return [
        Obstacle(f"KubeRay refuses it: {event['message']}", AT_ONCE, cause=Cause.INVALID_SPEC)
        for event in seen.events_of(seen.subject, seen.cluster)
        if at(event, "involvedObject", "resourceVersion") in versions
        and _REFUSAL.fullmatch(event.get("reason", ""))
    ][:1]


def _cluster_obstacles(seen: Observation, spec: Data) -> list[Obstacle]:
    if spec.get("suspend"):
        return [_HELD] * kueue.holds_back(seen.subject)
    in_group = partial(_is_current, revision_in(at(spec, "headGroupSpec", "template")))
    found = list(group_obstacles(seen, HEAD_GROUP, 1, partial(in_group, HEAD_GROUP)))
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
        text = "is the KubeRay operator running, and does it watch this namespace?"
        return [*found, Obstacle(text, cause=Cause.NO_CONTROLLER)]
    return found + warnings


def _is_current(revision: str | None, group: str, pod: Data) -> bool:
    return group_of(pod) == group and revision_in(pod) == revision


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
            report = with_message(f"application {name} is {status}", application.get("message"))
            # Serve has given up by then, until it gets another configuration.
            patience = CONFIRMED if status == "DEPLOY_FAILED" else None
            report = replace(report, give_up_after=patience, key=f"{name} {status}")
            found.append(_with_serve_cause(report, application))
    if not holds(seen.subject, "Ready"):
        message = condition(seen.subject, "Ready").get("message", "it has no status")
        found.append(Obstacle(f"the service is not ready: {message}"))
    elif at(seen.subject, "status", "pendingServiceStatus", "rayClusterName"):
        found.append(Obstacle("traffic has not moved to the new cluster; the old one still serves"))
    return found and [*found, *recent_warnings(seen, seen.subject, seen.cluster)]


def _with_serve_cause(report: Obstacle, application: Data) -> Obstacle:
    # An application's own message only names the deployments that are at fault.
    deployments = (application.get("serveDeploymentStatuses") or {}).items()
    faulty = [(n, d) for n, d in deployments if d.get("status") != "HEALTHY" and d.get("message")]
    for name, deployment in faulty[:1] if not report.log else ():
        detail = with_message(f"{report.text}; deployment {name}", deployment["message"])
        report = replace(report, text=detail.text, log=detail.log)
    if application.get("status") not in ("DEPLOY_FAILED", "UNHEALTHY"):
        return replace(report, cause=Cause.STARTING)
    fix = "Correct the application's import path, code or runtime environment."
    return replace(report, cause=Cause.SERVE_FAILED, fix=fix)
