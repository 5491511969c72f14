"""Why containers have ended: by themselves, by the kernel, or by an eviction."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.obstacle import AT_ONCE, NOT_ARRIVING, Obstacle, because
from rayfleet.live.observation import (
    Exit,
    Observation,
    at,
    condition,
    container_statuses,
    event_time,
    holds,
    name_of,
)
from rayfleet.wording import counted

RECENT_SECONDS = 900
DEATHS = (Cause.CRASH, Cause.OOM_KILLED, Cause.CANNOT_RUN)

_LASTING_DEATHS = 3
_OOM = "OOMKilled"
_READ_THE_LOG = "Mend what its log shows."
_BY_CODE = {
    126: "Its command is not executable.",
    127: "Its command, or a library of it, is not in the image.",
    137: "It got SIGKILL: from a liveness probe that failed, or from a node short of memory.",
    139: "It had a segmentation fault, which is usually in a native library.",
}
# KubeRay's event about a pod that it has replaced quotes Go's struct.
_REPLACED = re.compile(r"Deleted (\w+) Pod .*ExitCode:(\d+),Signal:\d+,Reason:(\w*)", re.DOTALL)
_VOLCANO_EVICTIONS = {
    "reclaim": "Volcano took back room that its queue had borrowed from another",
    "preempt": "Volcano gave its room to a workload of higher priority in its queue",
}
_EVICTION_FIX = "Keep within the queue's deserved share, or use a higher priority class."


def exit_report(exits: list[Exit]) -> Obstacle:
    """The last of `exits`, with the last log that was caught."""
    last = exits[-1]
    code, reason = last.state.get("exitCode"), last.state.get("reason")
    detail = ": ".join(filter(None, (reason, last.state.get("message"))))
    text = f"{last.container} exited with code {code} ({detail})"
    logs = [one.log for one in exits if one.log and one.container == last.container]
    cause, fix = _meaning(code, reason)
    if reason == _OOM:
        limit = _memory_limit(last)
        text += f", at its memory limit of {limit}" if limit else ", on a node short of memory"
    return Obstacle(text, log=logs[-1] if logs else (), nested=True, cause=cause, fix=fix)


def deaths(exits: list[Exit], pods: int) -> Obstacle:
    # Sidecars follow the main container down, so the first container in the spec is the cause.
    order = [status["name"] for status in container_statuses(exits[-1].pod)]
    container = min(
        (one.container for one in exits), key=lambda c: order.index(c) if c in order else len(order)
    )
    own = [one for one in exits if one.container == container]
    times = [datetime.fromisoformat(t) for one in own if (t := one.state.get("finishedAt"))]
    count = max(len(own) // pods, own[-1].restarts, 1)
    lasting = bool(times) and (times[-1] - times[0]).total_seconds() >= NOT_ARRIVING
    report = exit_report(own)
    if count < _LASTING_DEATHS:
        return report
    text = f"{report.text}, and has died {count} times"
    return replace(report, text=text, give_up_after=AT_ONCE if lasting else None)


def past_deaths(seen: Observation) -> Iterator[Obstacle]:
    """Recent deaths that the pods of the moment do not show."""
    if seen.exits:
        recent = [
            one
            for one in seen.exits
            if one.state.get("exitCode") and seen.age(one.state.get("finishedAt")) < RECENT_SECONDS
        ]
        if recent:
            report = exit_report(recent)
            times = max(len(recent), recent[-1].restarts)
            text = f"{name_of(recent[-1].pod)}: {report.text}; {counted(times, 'exit')} so far"
            yield replace(report, text=text, nested=False)
        return
    replaced: Counter[tuple[str, ...]] = Counter()
    for event in seen.events_of(seen.cluster):
        match = _REPLACED.search(event.get("message", ""))
        if match and match[2] != "0" and seen.age(event_time(event)) < RECENT_SECONDS:
            replaced[match.groups()] += at(event, "series", "count") or event.get("count") or 1
    for (role, code, reason), count in replaced.most_common(1):
        cause, fix = _meaning(int(code), reason)
        pods = counted(count, f"{role} pod")
        text = f"KubeRay has replaced {pods} whose Ray container exited with code {code} ({reason})"
        yield because(cause, text, fix)


def evictions(seen: Observation) -> Iterator[Obstacle]:
    for event in reversed(seen.events_of(seen.gang)):
        if event.get("reason") == "Evict" and seen.age(event_time(event)) < RECENT_SECONDS:
            action = event.get("message", "")
            why = _VOLCANO_EVICTIONS.get(action.removeprefix("gang"), f"by Volcano's {action}")
            count = counted(event.get("count") or 1, "eviction")
            yield because(Cause.EVICTED, f"{count}: {why}", _EVICTION_FIX)
            return
    evicted = [pod for pod in seen.pods if holds(pod, "DisruptionTarget")]
    for pod in evicted[:1]:
        told = condition(pod, "DisruptionTarget")
        text = f"{counted(len(evicted), 'pod')}, such as {name_of(pod)}: {told.get('reason')}"
        by_kubelet = told.get("reason") == "TerminationByKubelet"
        fix = "Request the memory or disk that it uses." if by_kubelet else ""
        yield because(Cause.EVICTED, f"{text}: {told.get('message')}", fix)


def _meaning(code: int | None, reason: str | None) -> tuple[Cause, str]:
    if reason == _OOM:
        return Cause.OOM_KILLED, "Raise its memory, or hold less at once."
    if reason == "StartError":
        return Cause.CANNOT_RUN, "Correct the container's command, user or mounts."
    return Cause.CRASH, _BY_CODE.get(code or 0, _READ_THE_LOG)


def _memory_limit(one: Exit) -> str | None:
    spec = one.pod["spec"]
    containers = (*spec.get("initContainers", ()), *spec["containers"])
    own = next((c for c in containers if c["name"] == one.container), None)
    limit: str | None = at(own, "resources", "limits", "memory")
    return limit
