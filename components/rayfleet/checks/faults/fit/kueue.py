"""Faults of a workload that Kueue would never admit, or would admit to the wrong nodes."""

from collections.abc import Iterator, Sequence

from rayfleet.checks.faults.fit.diagnosis import TaggedFault
from rayfleet.checks.faults.fit.gangs import gang_faults
from rayfleet.checks.faults.fit.pods import pod_faults
from rayfleet.checks.faults.fit.wording import breakdown, nodes_in, queue_fix
from rayfleet.checks.fit.cluster import Room, optimistic_nodes
from rayfleet.checks.fit.kueue import Assignment, first_counts, kueue_shortfalls, routes
from rayfleet.checks.fit.queues import Shortfall
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.model.amounts import show
from rayfleet.checks.model.kueue.flavors import as_started, flavor_spec, stands_for
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.rule import error, warning
from rayfleet.checks.scope import Scope


def never_admitted(workload: Workload, scope: Scope) -> Iterator[TaggedFault]:
    counts = first_counts(workload, scope)
    for resource, need, limit in _news(workload, counts, scope):
        seen = [
            count if route else 0
            for count, route in zip(counts, routes(workload, scope), strict=True)
        ]
        message = (
            f"{workload.subject.name} needs {show(resource, need)} at once "
            f"({breakdown(workload.sets, seen, resource)}); {limit.reason}. "
            f"Kueue {'can' if limit.certain else 'may'} never admit it."
        )
        fix = queue_fix(limit, resource, need, f"lower {workload.sized_by} or the requests")
        yield "capability", (error if limit.certain else warning)(workload.at, message, fix)


def maximum_not_admitted(workload: Workload, scope: Scope) -> Iterator[TaggedFault]:
    first = first_counts(workload, scope)
    for index, (pods, route) in enumerate(zip(workload.sets, routes(workload, scope), strict=True)):
        if route is None or pods.wanted <= first[index]:
            continue
        counts = [*first[:index], pods.wanted, *first[index + 1 :]]
        for resource, need, limit in _news(workload, counts, scope)[:1]:
            then = (
                "Kueue admits a growth whole or not at all."
                if route.is_whole
                else "Some pods wait."
            )
            message = (
                f"With {pods.wanted} replicas of {pods.name}, {workload.subject.name} needs "
                f"{show(resource, need)}; {limit.reason}. {then}"
            )
            fix = queue_fix(limit, resource, need, "use fewer replicas")
            yield "maximum", warning(pods.count_at, message, fix)


def _news(workload: Workload, counts: Sequence[int], scope: Scope) -> list[Shortfall]:
    """Without the shortages of nodes that the rules on the pools report."""
    found = kueue_shortfalls(workload, counts, scope)
    if found and any(faults.found(workload.subject, scope) for faults in (pod_faults, gang_faults)):
        is_whole = not workload.all_or_nothing and counts == first_counts(workload, scope)
        return [one for one in found if one.limit.cause != "pools" or is_whole]
    return found


def wrong_flavor(workload: Workload, scope: Scope) -> Iterator[TaggedFault]:
    assignment, rooms = Assignment(scope), scope.derived(optimistic_nodes).rooms
    counts = [max(count, 1) for count in first_counts(workload, scope)]
    if (
        not rooms
        or list(assignment.add(workload, counts))
        or pod_faults.found(workload.subject, scope)
    ):
        return
    for pods, name in assignment.taken:
        flavor = flavor_spec(name, scope)
        spec = as_started(pods.spec, flavor)
        if flavor["nodeLabels"] and not any(
            _holds(r, pods) and can_schedule(spec, r.pool) for r in rooms
        ):
            where = nodes_in(room for room in rooms if stands_for(flavor, room.pool))
            yield (
                "flavor",
                error(
                    pods.spec,
                    f"Kueue gives {pods.name} the flavor {name}, the first with quota, and so "
                    f"confines it to {where or 'no node'}. It cannot run there.",
                    "Give it a nodeSelector with a label of the flavor that it needs.",
                ),
            )


def _holds(room: Room, pods: PodSet) -> bool:
    return all(amount <= room.free(resource) for resource, amount in pods.requests.items())
