"""Why a Volcano queue does not let pods through."""

from collections.abc import Iterator

from rayfleet.checks.faults.fit.wording import breakdown, queue_fix
from rayfleet.checks.fit.queues import Limit, Queues
from rayfleet.checks.model.amounts import figure, show
from rayfleet.checks.model.volcano.queue_tree import ROOT
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.holders import allocated, by_workload, gang_name, gangs_here, shares
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.diagnosis.step import Step, scope_of
from rayfleet.live.observation import Observation, Target, at, is_unscheduled, name_of
from rayfleet.render.bundle import Data
from rayfleet.wording import listed


def unusable(seen: Observation, name: str) -> Obstacle | None:
    queues = _by_name(seen)
    if not queues:
        return None
    if name not in queues:
        text = f"there is no queue {name}; the cluster has {listed(sorted(queues))}"
        return because(Cause.NO_QUEUE, text, "Create it again in one of those.")
    if (state := at(queues[name], "status", "state")) in ("Closed", "Closing"):
        fix = "Ask the platform's team to open it, or use another queue."
        return because(Cause.QUEUE_CLOSED, f"queue {name} is {state}", fix)
    if children := [n for n, queue in queues.items() if at(queue, "spec", "parent") == name]:
        text = f"queue {name} has children, and only those run workloads"
        return because(Cause.QUEUE_CLOSED, text, f"Use {listed(children, joint=' or ')}.")
    return None


def over_limit(seen: Observation, step: Step, name: str) -> Obstacle | None:
    found = list(_over_limits(seen, step, name))
    return min(found, key=lambda one: one.cause is not Cause.QUEUE_TOO_SMALL, default=None)


def _over_limits(seen: Observation, step: Step, name: str) -> Iterator[Obstacle]:
    queues, around = _by_name(seen), seen.around
    nodes = () if around.pools else around.nodes or ()
    model = Queues(scope_of([*queues.values(), *nodes], around.pools))
    counts = [pods.least for pods in step.whole.sets]
    for resource, need in step.needs.items():
        whole = step.whole.needs(counts)[resource]
        for limit in sorted(model.limits(name, resource), key=lambda limit: limit.amount):
            held = allocated(queues.get(limit.queue, {})).get(resource, 0)
            if step.is_start and whole > limit.amount:
                parts = breakdown(step.whole.sets, counts, resource)
                text = f"it needs {show(resource, whole)} at once ({parts}); {limit.reason}"
                fix = queue_fix(limit, resource, whole, "ask for less")
                yield because(Cause.QUEUE_TOO_SMALL, text, fix)
            elif held + need > limit.amount:
                yield _full(seen, step, limit, resource, held)


def _full(seen: Observation, step: Step, limit: Limit, resource: str, held: int) -> Obstacle:
    need = step.needs[resource]
    return because(
        Cause.QUEUE_FULL,
        f"{step.who} needs {show(resource, need)}; {limit.reason}, and {figure(resource, held)} "
        f"are held: {holders(seen, limit.queue, resource)}",
        f"It goes on once holders release {figure(resource, held + need - limit.amount)}. "
        + queue_fix(limit, resource, held + need, "cancel a holder"),
    )


def holders(seen: Observation, name: str, resource: str) -> str:
    queues = _by_name(seen)
    children = [queue for queue in queues.values() if at(queue, "spec", "parent") == name]
    if children:
        return shares(
            resource, {f"queue {name_of(q)}": allocated(q).get(resource, 0) for q in children}
        )
    here = {n for n, gang in gangs_here(seen).items() if at(gang, "spec", "queue") == name}
    pods = (p for p in seen.around.neighbours if gang_name(p) in here and not is_unscheduled(p))
    held = by_workload(seen, resource, pods)
    elsewhere = listed(
        _owner(gang)
        for gang in seen.around.gangs
        if at(gang, "spec", "queue") == name
        and at(gang, "status", "phase") == "Running"
        and gang["metadata"]["namespace"] != seen.subject["metadata"].get("namespace")
    )
    rest = allocated(queues[name]).get(resource, 0) - held.total()
    held["other namespaces" + (elsewhere and f" ({elsewhere})")] = rest
    return shares(resource, held)


def _owner(gang: Data) -> Target:
    owner: Data = next(iter(at(gang, "metadata", "ownerReferences") or ()), {})
    namespace = gang["metadata"]["namespace"]
    return Target("", owner.get("kind", "PodGroup"), namespace, owner.get("name", name_of(gang)))


def _by_name(seen: Observation) -> dict[str, Data]:
    return {name_of(queue): queue for queue in seen.around.queues or () if name_of(queue) != ROOT}
