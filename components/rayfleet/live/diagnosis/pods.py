"""The reasons why a group of pods is not ready."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from rayfleet.live.diagnosis.obstacle import (
    AT_ONCE,
    CONFIRMED,
    NOT_ARRIVING,
    Obstacle,
    event_text,
)
from rayfleet.live.observation import (
    Exit,
    Observation,
    at,
    claim_names,
    condition,
    container_statuses,
    group_of,
    is_leaving,
    is_ready,
    unready_cases,
)
from rayfleet.render.bundle import Data

_DEATHS = 3
_STARTING = ("ContainerCreating", "PodInitializing")
_PULL_FAILED = ("ErrImagePull", "ImagePullBackOff")
_NEVER_PULLED = ("InvalidImageName", "ErrImageNeverPull")
_REGISTRY_IS_BUSY = re.compile(
    r"too ?many ?requests|rate limit|qps exceeded|(?<![\w.:-])5\d\d [A-Z]", re.IGNORECASE
)
_REGISTRY_SAYS_NO = re.compile(
    r"not ?found|manifest unknown|denied|unauthorized|forbidden|no basic auth|no such host"
    r"|no match for platform|unknown authority",
    re.IGNORECASE,
)
# The kubelet has tried five times by then.
_UNEXPLAINED_PULL_SECONDS = 180
_MISSING = re.compile(r'(secret|configmap|persistentvolumeclaim) "[^"]+" not found|non-existent')
_NODE_NEWS = ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp", "Nominated")


def group_obstacles(
    seen: Observation,
    name: str,
    needed: int,
    belongs: Callable[[Data], bool],
    *,
    may_exit: bool = False,
) -> Iterator[Obstacle]:
    """`may_exit`: an exit is not final, because a job retries, or because it has another cause."""
    pods = [pod for pod in seen.pods if belongs(pod) and not is_leaving(pod)]
    if (ready := sum(map(is_ready, pods))) >= needed:
        return
    exits = [one for one in seen.exits if belongs(one.pod)]
    none = "" if pods or exits else "; none was created"
    yield Obstacle(f"{name}: {ready} of {needed} pods ready{none}")
    for first, *others in unready_cases(pods)[:3]:
        who = first["metadata"]["name"] + (f" and {len(others)} more" if others else "")
        for cause in _causes(seen, first, may_exit):
            key = f"{group_of(first)}/{cause.key}"
            yield replace(cause, text=f"{who}: {cause.text}", key=key, nested=True)
    if exits and not may_exit:
        yield _deaths(exits, needed)


def exit_report(exits: list[Exit]) -> Obstacle:
    """The last of `exits`, with the last log that was caught."""
    last = exits[-1]
    text = f"{last.container} exited with code {last.state.get('exitCode')}"
    detail = ": ".join(filter(None, (last.state.get("reason"), last.state.get("message"))))
    logs = [one.log for one in exits if one.log and one.container == last.container]
    return Obstacle(f"{text} ({detail})", log=logs[-1] if logs else (), nested=True)


def _deaths(exits: list[Exit], pods: int) -> Obstacle:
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
    if count < _DEATHS:
        return report
    text = f"{report.text}, and has died {count} times"
    return replace(report, text=text, give_up_after=AT_ONCE if lasting else None)


def _causes(seen: Observation, pod: Data, may_exit: bool) -> Iterator[Obstacle]:
    events = seen.events_of(pod)
    if not at(pod, "spec", "nodeName"):
        yield _not_scheduled(pod, events)
        for claim in seen.claims:
            if claim["metadata"]["name"] in claim_names(pod):
                yield pending_claim(seen, claim)
        return
    for status in container_statuses(pod):
        name, waiting = status["name"], at(status, "state", "waiting") or {}
        ended = at(status, "state", "terminated")
        if ended and ended.get("exitCode"):
            # Nothing restarts a sidecar in such a pod, and nothing replaces the pod.
            final = at(pod, "spec", "restartPolicy") == "Never" and not may_exit
            text = f"{name} exited with code {ended['exitCode']} ({ended.get('reason')})"
            yield Obstacle(text, NOT_ARRIVING if final else None, pod["metadata"]["name"])
            return
        if waiting.get("reason") not in (None, *_STARTING):
            yield _cannot_start(name, waiting, events)
            return
    yield _starting(pod, events)


def pending_claim(seen: Observation, claim: Data) -> Obstacle:
    """Never final: a volume or a default StorageClass can still arrive."""
    phase = at(claim, "status", "phase") or "Pending"
    text = f"PersistentVolumeClaim {claim['metadata']['name']} is {phase}"
    if events := seen.events_of(claim):
        text += f": {event_text(events[-1])}"
    if not at(claim, "spec", "storageClassName") and not at(claim, "spec", "volumeName"):
        text += ". Name a storageClass, or give the cluster a default StorageClass"
    return Obstacle(text)


def _not_scheduled(pod: Data, events: list[Data]) -> Obstacle:
    message = condition(pod, "PodScheduled").get("message")
    if not message:
        scheduler = at(pod, "spec", "schedulerName")
        return Obstacle(f"scheduler {scheduler} has not looked at it; is it running?")
    if "can possibly be assigned" in message:
        return Obstacle("would fit, but waits for its gang")
    if missing := _MISSING.search(message):
        return Obstacle(f"not scheduled: {message}", NOT_ARRIVING, missing[0])
    news = [event_text(event) for event in events if event.get("reason") in _NODE_NEWS]
    return Obstacle(" ".join([f"not scheduled: {message}", *news[-1:]]))


def _cannot_start(container: str, waiting: Data, events: list[Data]) -> Obstacle:
    reason, message = waiting["reason"], waiting.get("message", "")
    if reason in _PULL_FAILED:
        return _failed_pull(container, reason, message, events)
    patience = {"CreateContainerConfigError": NOT_ARRIVING} | dict.fromkeys(
        _NEVER_PULLED, CONFIRMED
    )
    return Obstacle(f"{container}: {reason}: {message}", patience.get(reason), reason)


def _failed_pull(container: str, reason: str, message: str, events: list[Data]) -> Obstacle:
    own = [e for e in events if f"{{{container}}}" in (at(e, "involvedObject", "fieldPath") or "")]
    failures = [event for event in own if "Failed to pull" in event.get("message", "")]
    # Before Kubernetes 1.32, a back-off does not repeat the registry's answer.
    if failures and "ErrImagePull" not in reason + message:
        message = failures[-1]["message"]
    text = f"{container}: {reason}: {message}"
    # The status keeps the last failure for as long as a later attempt is downloading.
    attempts = sum(event.get("count", 1) for event in own if event.get("reason") == "Pulling")
    if attempts > sum(event.get("count", 1) for event in failures):
        return Obstacle(f"{text}; it is being pulled again", key="pull")
    answer = re.sub(r'"[^"\s]*"', "", message)
    if _REGISTRY_IS_BUSY.search(answer):
        return Obstacle(text, key="busy registry")
    said_no = _REGISTRY_SAYS_NO.search(answer)
    return Obstacle(text, CONFIRMED if said_no else _UNEXPLAINED_PULL_SECONDS, "pull")


def _starting(pod: Data, events: list[Data]) -> Obstacle:
    last = events[-1] if events else {}
    if last.get("reason") == "FailedMount" and (missing := _MISSING.search(last["message"])):
        # A pod that has its sandbox has its volumes too, whatever its last event says.
        if condition(pod, "PodReadyToStartContainers").get("status") != "True":
            return Obstacle(event_text(last), NOT_ARRIVING, missing[0])
    elif last.get("type") == "Warning" or last.get("reason") == "Pulling":
        return Obstacle(event_text(last))
    statuses = container_statuses(pod)
    running = [s["name"] for s in statuses if at(s, "state", "running") and not s.get("ready")]
    text = f"{running[0]} is running, but not ready yet" if running else "still starting"
    return Obstacle(at(pod, "status", "message") or text)
