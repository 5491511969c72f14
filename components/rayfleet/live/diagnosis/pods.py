"""The reasons why a group of pods is not ready."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.exits import deaths, exit_report
from rayfleet.live.diagnosis.obstacle import (
    CONFIRMED,
    NOT_ARRIVING,
    Obstacle,
    because,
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
from rayfleet.wording import counted, listed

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
_MISSING_KEY = re.compile("not found|couldn't find key")
_NODE_NEWS = ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp", "Nominated")
# Ray's probes fail as a matter of course while it starts.
_USUAL_START_SECONDS = 120
_CREATE_IT = "Create it in the workload's namespace, or correct the name."
_REACH_REGISTRY = "The kubelet keeps trying. Check that the registry is up, and the nodes reach it."
_FIX_IMAGE = "Correct the image's name and tag, or give the pods a pull secret for its registry."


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
        yield deaths(exits, needed)


def running(seen: Observation, status: str = "Running") -> Obstacle:
    ready = counted(sum(map(is_ready, seen.pods)), "pod")
    return Obstacle(f"it is {status}, with {ready} ready", cause=Cause.RUNNING)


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
            report = exit_report([Exit(pod, name, ended, 0)])
            patience = NOT_ARRIVING if final else None
            yield replace(report, give_up_after=patience, key=pod["metadata"]["name"])
            return
        if waiting.get("reason") not in (None, *_STARTING):
            yield _cannot_start(name, waiting, events)
            return
    yield _starting(seen, pod, events)


def pending_claim(seen: Observation, claim: Data) -> Obstacle:
    """Never final: a volume or a default StorageClass can still arrive."""
    phase = at(claim, "status", "phase") or "Pending"
    text = f"PersistentVolumeClaim {claim['metadata']['name']} is {phase}"
    if events := seen.events_of(claim):
        text += f": {event_text(events[-1])}"
    if not at(claim, "spec", "storageClassName") and not at(claim, "spec", "volumeName"):
        text += ". Name a storageClass, or give the cluster a default StorageClass"
    # Such a claim waits for its pod, and not the reverse.
    elif events and events[-1].get("reason") in ("WaitForFirstConsumer", "WaitForPodScheduled"):
        return Obstacle(text)
    return because(Cause.CLAIM, text, "It needs a volume, or a StorageClass whose driver runs.")


def _not_scheduled(pod: Data, events: list[Data]) -> Obstacle:
    message = condition(pod, "PodScheduled").get("message")
    if gates := at(pod, "spec", "schedulingGates"):
        text = f"held by the scheduling gate {listed(gate['name'] for gate in gates)}"
        return because(Cause.GATED, text, "The controller that owns the gate has to remove it.")
    if not message:
        text = f"scheduler {at(pod, 'spec', 'schedulerName')} has not looked at it; is it running?"
        fix = "Check its schedulerName, and that this scheduler runs."
        return because(Cause.NO_CONTROLLER, text, fix)
    if "can possibly be assigned" in message:
        return Obstacle("would fit, but waits for its gang")
    if missing := _MISSING.search(message):
        return _missing(f"not scheduled: {message}", missing[0])
    news = [event_text(event) for event in events if event.get("reason") in _NODE_NEWS]
    return Obstacle(" ".join([f"not scheduled: {message}", *news[-1:]]))


def _cannot_start(container: str, waiting: Data, events: list[Data]) -> Obstacle:
    reason, message = waiting["reason"], waiting.get("message", "")
    if reason in _PULL_FAILED:
        failure = _failed_pull(container, reason, message, events)
        fix = _FIX_IMAGE if failure.give_up_after == CONFIRMED else _REACH_REGISTRY
        return replace(failure, cause=Cause.IMAGE, fix=fix)
    text = f"{container}: {reason}: {message}"
    if reason in _NEVER_PULLED:
        return Obstacle(text, CONFIRMED, reason, cause=Cause.IMAGE, fix=_FIX_IMAGE)
    if reason == "CreateContainerConfigError" and _MISSING_KEY.search(message):
        return _missing(text, reason)
    if reason == "CrashLoopBackOff":
        return Obstacle(text, key=reason)
    patience = NOT_ARRIVING if reason == "CreateContainerConfigError" else None
    fix = "Correct the container's command, user or mounts."
    return Obstacle(text, patience, reason, cause=Cause.CANNOT_RUN, fix=fix)


def _missing(text: str, key: str) -> Obstacle:
    return Obstacle(text, NOT_ARRIVING, key, cause=Cause.MISSING_REFERENCE, fix=_CREATE_IT)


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


def _starting(seen: Observation, pod: Data, events: list[Data]) -> Obstacle:
    last = events[-1] if events else {}
    reason = last.get("reason")
    is_young = seen.age(at(pod, "status", "startTime")) < _USUAL_START_SECONDS
    starting = Cause.STARTING if is_young or reason == "Pulling" else None
    if reason == "FailedMount" and (missing := _MISSING.search(last["message"])):
        # A pod that has its sandbox has its volumes too, whatever its last event says.
        if condition(pod, "PodReadyToStartContainers").get("status") != "True":
            return _missing(event_text(last), missing[0])
    elif reason in ("FailedMount", "FailedAttachVolume"):
        fix = "Check that the volume's server answers, and that no other node holds it."
        return because(Cause.CLAIM, event_text(last), fix)
    elif reason == "FailedCreatePodSandBox":
        fix = "The node's runtime or network plugin is at fault: tell the platform's team."
        return because(Cause.CANNOT_RUN, event_text(last), fix)
    elif reason == "Unhealthy" and not is_young:
        fix = "Read the container's log. A slow start needs more CPU, or a more patient probe."
        return because(Cause.PROBE, event_text(last), fix)
    elif last.get("type") == "Warning" or reason == "Pulling":
        return Obstacle(event_text(last), cause=starting)
    statuses = container_statuses(pod)
    unready = [s["name"] for s in statuses if at(s, "state", "running") and not s.get("ready")]
    text = f"{unready[0]} is running, but not ready yet" if unready else "still starting"
    return Obstacle(at(pod, "status", "message") or text, cause=starting)
