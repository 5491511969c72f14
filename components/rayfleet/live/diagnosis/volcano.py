"""The reasons why a Volcano Job has not succeeded, a queue is not open, or a gang waits."""

from collections.abc import Iterator
from functools import partial

from rayfleet.live.diagnosis.obstacle import AT_ONCE, Obstacle, recent_warnings
from rayfleet.live.diagnosis.pods import exit_report, group_obstacles
from rayfleet.live.observation import Observation, at, group_of
from rayfleet.render.bundle import Data

FAILED_PHASES = ("Failed", "Aborted", "Terminated")


def job(seen: Observation) -> Iterator[Obstacle]:
    phase = at(seen.subject, "status", "state", "phase")
    if phase == "Completed":
        return
    if phase in FAILED_PHASES:
        retries = at(seen.subject, "status", "retryCount") or 0
        yield Obstacle(f"it ended as {phase}, after {retries} restarts", AT_ONCE)
    else:
        yield Obstacle(f"it is {phase}" if phase else "it has no status; is Volcano running?")
        for task in seen.subject["spec"].get("tasks", ()):
            needed = task.get("minAvailable", task.get("replicas", 0))
            belongs = partial(_is_in_task, task["name"])
            yield from group_obstacles(seen, task["name"], needed, belongs, may_exit=True)
        yield from gang_obstacles(seen)
        yield from recent_warnings(seen, seen.subject)
    if failures := [one for one in seen.exits if one.state.get("exitCode")]:
        yield exit_report(failures)


def _is_in_task(task: str, pod: Data) -> bool:
    return group_of(pod) == task


def queue(seen: Observation) -> Iterator[Obstacle]:
    if (state := at(seen.subject, "status", "state")) != "Open":
        yield Obstacle(
            f"it is {state}" if state else "it has no state; is Volcano's controller up?"
        )


def gang_obstacles(seen: Observation) -> Iterator[Obstacle]:
    if not seen.gang or (seen.pods and all(at(pod, "spec", "nodeName") for pod in seen.pods)):
        return
    gang = seen.gang["spec"]
    amounts = ", ".join(f"{k} {v}" for k, v in sorted(gang.get("minResources", {}).items()))
    yield Obstacle(
        f"the gang starts only when the nodes and queue '{gang.get('queue', 'default')}' have "
        f"room for all {gang.get('minMember')} pods at once: {amounts}"
    )
