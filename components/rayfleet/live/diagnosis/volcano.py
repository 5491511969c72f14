"""The reasons why a Volcano Job has not succeeded, a queue is not open, or a gang waits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.exits import exit_report
from rayfleet.live.diagnosis.obstacle import AT_ONCE, Obstacle, because, recent_warnings
from rayfleet.live.diagnosis.pods import group_obstacles, running
from rayfleet.live.observation import Observation, at, group_of
from rayfleet.render.bundle import Data
from rayfleet.wording import listed

FAILED_PHASES = ("Failed", "Aborted", "Terminated")

_QUOTA_KEYS = ("count/", "limits.", "requests.", "pods")
_ACTIONS = ("ExecuteAction", "CommandIssued")


def job(seen: Observation) -> Iterator[Obstacle]:
    phase = at(seen.subject, "status", "state", "phase")
    if phase == "Completed":
        return
    failures = [one for one in seen.exits if one.state.get("exitCode")]
    if phase in FAILED_PHASES:
        retries = at(seen.subject, "status", "retryCount") or 0
        ending = Obstacle(f"it ended as {phase}, after {retries} restarts", AT_ONCE)
        yield ending if failures else _explained_by_policy(seen, ending, phase)
    else:
        tasks = seen.subject["spec"].get("tasks", ())
        found = [obstacle for task in tasks for obstacle in _task_obstacles(seen, task)]
        if phase:
            is_well = phase == "Running" and not found
            yield running(seen) if is_well else Obstacle(f"it is {phase}")
        else:
            text = "it has no status; is Volcano running?"
            yield because(Cause.NO_CONTROLLER, text, "Volcano's controller has to run.")
        yield from found
        yield from gang_obstacles(seen)
        yield from _warnings(seen) if found else ()
    if failures:
        yield exit_report(failures)


def _warnings(seen: Observation) -> Iterator[Obstacle]:
    """Without those that only repeat, less clearly, what the pods or their refusal say."""
    repeats = ("FailedCreate", "PodGroupPending") if seen.pods else ("FailedCreate",)
    return (one for one in recent_warnings(seen, seen.subject) if not one.text.startswith(repeats))


def _explained_by_policy(seen: Observation, ending: Obstacle, phase: str) -> Obstacle:
    """For a job that has ended, and whose pods Volcano has deleted."""
    events = seen.events_of(seen.subject)
    actions = [e["message"] for e in events if e.get("reason") in _ACTIONS]
    text = "; ".join([ending.text, *actions[-1:]])
    if phase == "Failed":
        fix = "Its pods are gone, with their logs. Without a restart policy, a failed pod stays."
        return replace(ending, text=text, cause=Cause.PROGRAM_FAILED, fix=fix)
    fix = "One of its policies or a user's command did that. Create it again to run it."
    return replace(ending, text=text, cause=Cause.STOPPED, fix=fix)


def _task_obstacles(seen: Observation, task: Data) -> Iterator[Obstacle]:
    name = task["name"]
    needed: int = task.get("minAvailable", task.get("replicas")) or 0
    belongs = partial(_is_in_task, name)
    yield from group_obstacles(seen, name, needed, belongs, may_exit=True)
    awaited = at(task, "dependsOn", "name")
    if awaited and needed and seen.pods and not any(map(belongs, seen.pods)):
        text = f"task {name} gets its pods only when those of {listed(awaited)} are ready"
        fix = "The job's minAvailable must leave this task out, or the others wait for it too."
        yield because(Cause.DEPENDENCY, text, fix)


def _is_in_task(task: str, pod: Data) -> bool:
    return group_of(pod) == task


def queue(seen: Observation) -> Iterator[Obstacle]:
    if (state := at(seen.subject, "status", "state")) != "Open":
        yield Obstacle(
            f"it is {state}" if state else "it has no state; is Volcano's controller up?"
        )


def gang_obstacles(seen: Observation) -> Iterator[Obstacle]:
    gang = at(seen.gang, "spec") or {}
    if gang.get("minMember", 0) < 2 or any(at(pod, "spec", "nodeName") for pod in seen.pods):
        return
    least = sorted(gang.get("minResources", {}).items())
    amounts = ", ".join(f"{k} {v}" for k, v in least if not k.startswith(_QUOTA_KEYS))
    yield Obstacle(
        f"the gang starts only when the nodes and queue '{gang.get('queue', 'default')}' have "
        f"room for all {gang.get('minMember')} pods at once{amounts and f': {amounts}'}"
    )
