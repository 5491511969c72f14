"""Pods that the API server refuses to create: for a ResourceQuota, or for any other reason."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.amounts import figure, read_amounts, show
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.holders import by_workload, shares
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.observation import Observation, at, condition, holds

_EXCEEDED = re.compile(r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: ([^\s\]]+)")
_REFUSAL = re.compile(r"is forbidden|is invalid|denied the request|failed calling webhook")


def refused_pods(seen: Observation) -> Iterator[Obstacle]:
    message = " ".join(_refusal(seen).split())
    if match := _EXCEEDED.search(message):
        yield _exceeded(seen, *match.groups())
    elif _REFUSAL.search(message):
        fix = "Change the pod's template as the message asks, or create what it names."
        yield because(Cause.POD_REFUSED, message, fix)


def _refusal(seen: Observation) -> str:
    for owner in (seen.cluster, seen.subject):
        if holds(owner, "ReplicaFailure"):
            return str(condition(owner, "ReplicaFailure").get("message", ""))
    # These report only by events, which outlast the refusal.
    tasks = at(seen.subject, "spec", "tasks") or ()
    lacking = [
        seen.subject if len(seen.pods) < sum(task.get("replicas", 0) for task in tasks) else None,
        None if at(seen.submitter, "status", "active") else seen.submitter,
    ]
    failures = [e for e in seen.events_of(*lacking) if e.get("reason") == "FailedCreate"]
    return str(failures[-1]["message"]) if failures else ""


def _exceeded(seen: Observation, quota: str, *lists: str) -> Obstacle:
    requested, used, limited = (
        read_amounts(Field(dict(pair.split("=", 1) for pair in one.split(",")))) for one in lists
    )
    key = next(iter(limited))
    name, need, held = key.removeprefix("requests."), requested[key], used.get(key, 0)
    holders = shares(name, by_workload(seen, name, seen.around.neighbours))
    return because(
        Cause.RESOURCE_QUOTA,
        f"its next pod needs {show(name, need)}, and {figure(name, held)} of the "
        f"{figure(name, limited[key])} in ResourceQuota {quota} are taken"
        + (holders and f": {holders}"),
        f"End a workload in the namespace, or raise {key} to at least {figure(name, held + need)}.",
    )
