"""Pods that the API server refuses to create: for a ResourceQuota, or for any other reason."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.amounts import figure, read_amounts, show
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.holders import by_workload, shares
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.observation import Observation, at, condition

_EXCEEDED = re.compile(r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)")
# Volcano prints the API server's error as a Go struct.
_IN_STRUCT = re.compile(r'Message:"((?:[^"\\]|\\.)+)"')
_AMOUNT = re.compile(r"([\w./-]+)=([\w.]+)")


def refused_pods(seen: Observation) -> Iterator[Obstacle]:
    message = " ".join(_refusal(seen).split())
    if match := _EXCEEDED.search(message):
        yield _exceeded(seen, *match.groups())
    elif message:
        fix = "Change the pod's template as the message asks, or create what it names."
        yield because(Cause.POD_REFUSED, message, fix)


def _refusal(seen: Observation) -> str:
    for owner in (seen.cluster, seen.subject):
        failure = condition(owner, "ReplicaFailure")
        if failure.get("status") == "True" and "Delete" not in failure.get("reason", ""):
            return str(failure.get("message", ""))
    # These report only by events, which outlast the refusal.
    tasks = at(seen.subject, "spec", "tasks") or ()
    lacking = [
        seen.subject if len(seen.pods) < sum(task.get("replicas", 0) for task in tasks) else None,
        None if at(seen.submitter, "status", "active") else seen.submitter,
    ]
    failures = [e for e in seen.events_of(*lacking) if e.get("reason") == "FailedCreate"]
    message = str(failures[-1]["message"]) if failures else ""
    return match[1].replace('\\"', '"') if (match := _IN_STRUCT.search(message)) else message


def _exceeded(seen: Observation, quota: str, *lists: str) -> Obstacle:
    requested, used, limited = (read_amounts(Field(dict(_AMOUNT.findall(one)))) for one in lists)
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
