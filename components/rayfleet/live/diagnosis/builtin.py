"""The reasons why an object of Kubernetes' own kinds is not ready."""

from collections.abc import Iterator

from rayfleet.live.diagnosis.exits import exit_report
from rayfleet.live.diagnosis.obstacle import AT_ONCE, Obstacle, recent_warnings
from rayfleet.live.diagnosis.pods import group_obstacles, pending_claim
from rayfleet.live.observation import Observation, at, condition, holds, is_ready, name_of
from rayfleet.render.bundle import Data

_UNSEEN = Obstacle("its controller has not yet seen the edit")


def stateful_set(seen: Observation) -> Iterator[Obstacle]:
    def is_current(pod: Data) -> bool:
        revision = at(pod, "metadata", "labels", "controller-revision-hash")
        return bool(revision == at(seen.subject, "status", "updateRevision"))

    needed = seen.subject["spec"].get("replicas", 1)
    if not _is_observed(seen.subject):
        yield _UNSEEN
    elif found := list(group_obstacles(seen, name_of(seen.subject), needed, is_current)):
        yield from found
        yield from recent_warnings(seen, seen.subject)


def deployment(seen: Observation) -> Iterator[Obstacle]:
    status = seen.subject.get("status", {})
    needed = seen.subject["spec"].get("replicas", 1)
    yield from _rollout(seen, max(needed, status.get("replicas", 0)))
    if holds(seen.subject, "ReplicaFailure"):
        yield Obstacle(condition(seen.subject, "ReplicaFailure").get("message", ""))


def daemon_set(seen: Observation) -> Iterator[Obstacle]:
    yield from _rollout(seen, at(seen.subject, "status", "desiredNumberScheduled") or 0)


def _rollout(seen: Observation, needed: int) -> Iterator[Obstacle]:
    if not _is_observed(seen.subject):
        yield _UNSEEN
    elif found := list(group_obstacles(seen, name_of(seen.subject), needed, lambda _: True)):
        yield from found
        yield from recent_warnings(seen, seen.subject)


def job(seen: Observation) -> Iterator[Obstacle]:
    if holds(seen.subject, "Complete"):
        return
    if holds(seen.subject, "Failed"):
        yield Obstacle(f"it failed: {condition(seen.subject, 'Failed').get('message')}", AT_ONCE)
    elif any(map(is_ready, seen.pods)):
        yield Obstacle("it is running")
    else:
        yield from group_obstacles(seen, name_of(seen.subject), 1, lambda _: True, may_exit=True)
        yield from recent_warnings(seen, seen.subject)
    if failures := [one for one in seen.exits if one.state.get("exitCode")]:
        yield exit_report(failures)


def claim(seen: Observation) -> Iterator[Obstacle]:
    if at(seen.subject, "status", "phase") != "Bound":
        yield pending_claim(seen, seen.subject)


def load_balancer(seen: Observation) -> Iterator[Obstacle]:
    subject = seen.subject
    has_one = subject["kind"] == "Ingress" or at(subject, "spec", "type") == "LoadBalancer"
    if has_one and not at(subject, "status", "loadBalancer", "ingress"):
        yield Obstacle("it has no address yet; is a controller for its class running?")
        yield from recent_warnings(seen, subject)


def false_conditions(seen: Observation) -> Iterator[Obstacle]:
    """For any other kind, such as Karmada's Cluster and ResourceBinding."""
    for one in at(seen.subject, "status", "conditions") or ():
        if one.get("status") != "True":
            yield Obstacle(f"not {one.get('type')}: {one.get('message') or one.get('reason')}")


def _is_observed(subject: Data) -> bool:
    observed = at(subject, "status", "observedGeneration") or 0
    return bool(observed >= subject["metadata"].get("generation", 0))
