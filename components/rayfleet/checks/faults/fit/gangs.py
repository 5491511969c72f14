"""Faults of a workload whose pods do not fit on the nodes together."""

from collections.abc import Iterator
from dataclasses import replace

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.diagnosis import Diagnosis, TaggedFault
from rayfleet.checks.faults.fit.gang_warnings import gang_warning
from rayfleet.checks.faults.fit.pods import pod_faults
from rayfleet.checks.faults.fit.wording import binding_resource, more_nodes, nodes_in, why_no_room
from rayfleet.checks.fit.cluster import Layout, optimistic_nodes, pessimistic_nodes
from rayfleet.checks.fit.exclusions import domain_limits
from rayfleet.checks.fit.order import fits_in_any_order
from rayfleet.checks.fit.search import MOST_ITEMS_SEARCHED, fits, most_that_fit
from rayfleet.checks.fit.workload import Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import counted


@Diagnosis
def gang_faults(subject: Subject, scope: Scope) -> Iterator[TaggedFault]:
    workload = workload_of(subject, scope)
    created = sum(pods.start for pods in workload.sets)
    if 0 < created < workload.minimum:
        yield "incomplete", _incomplete(workload, created)
    if not any(pods.most for pods in workload.sets) or not known_pools(scope):
        return
    pessimistic = scope.derived(pessimistic_nodes).layout(workload)
    is_plain = len(workload.sets) <= MOST_ITEMS_SEARCHED and not any(
        p.has_pod_constraints for p in workload.sets
    )
    if is_plain and fits_in_any_order(pessimistic.packing, [pods.wanted for pods in workload.sets]):
        return
    layout = scope.derived(optimistic_nodes).layout(workload)
    if any(item.least and not item.bins for item in layout.packing.items):
        return
    fitting = fits(layout.packing)
    if fitting is False:
        yield _too_large(workload, layout)
        return
    limited = list(_domain_faults(workload, layout))
    yield from limited
    # A warning about one pod is not repeated for its gang.
    if workload.all_or_nothing and not limited and not pod_faults.found(subject, scope):
        yield from filter(None, [gang_warning(workload, pessimistic)])
    yield from _beyond_reach(workload, layout)


def _incomplete(workload: Workload, created: int) -> Fault:
    return warning(
        workload.at,
        f"The gang's minMember is {workload.minimum}, but only {counted(created, 'pod')} in the "
        "input can join it. None is scheduled unless more come from elsewhere.",
        f"Lower it to {created}, or add replicas.",
    )


def _too_large(workload: Workload, layout: Layout) -> TaggedFault:
    message = f"{workload.subject.name} {why_no_room(workload, layout)}."
    fix = more_nodes(layout, f"lower {workload.sized_by} or the requests")
    if workload.all_or_nothing:
        return "gang", error(workload.at, f"{message} It can never start.", fix)
    return "maximum", warning(workload.at, f"{message} Some pods stay Pending.", fix)


def _domain_faults(workload: Workload, layout: Layout) -> Iterator[TaggedFault]:
    namespace = workload.subject.namespace or "default"
    for pods, item in zip(workload.sets, layout.packing.items, strict=True):
        if not item.bins or not pods.has_pod_constraints:
            continue
        slots = {
            room.pool: item.copies(layout.packing.bins[b].room) if b in item.bins else 0
            for b, room in enumerate(layout.rooms)
        }
        alone = layout.packing.slots(item)
        for limit in domain_limits(pods, slots, namespace):
            blocks = workload.all_or_nothing and limit.most < pods.least
            wanted = pods.least if blocks else pods.wanted
            if limit.most < min(wanted, alone):
                fault = (error if blocks and limit.certain else warning)(
                    limit.at,
                    f"At most {limit.most} of {wanted} replicas of {pods.name} can be placed: "
                    f"{limit.reason}.",
                    "Make it a preference, add nodes where they are short, or use fewer replicas.",
                )
                yield "gang" if blocks else "maximum", fault


def _beyond_reach(workload: Workload, layout: Layout) -> Iterator[TaggedFault]:
    if workload.subject.kind == kinds.POD_GROUP:
        return
    packing = layout.packing
    for index, (pods, item) in enumerate(zip(workload.sets, packing.items, strict=True)):
        wanted = pods.wanted
        if wanted <= pods.least or not item.bins:
            continue
        if (most := most_that_fit(packing, index, wanted)) < wanted:
            counts = workload.with_count(index, wanted)
            grown = replace(layout, packing=packing.with_counts(counts))
            crowded = most < packing.slots(item)
            yield (
                "maximum",
                warning(
                    pods.count_at,
                    f"At most {most} of {wanted} replicas of {pods.name} fit on "
                    f"{nodes_in(layout.rooms[b] for b in sorted(item.bins))}"
                    f"{' beside the other pods' * crowded}{binding_resource(layout, index)}. "
                    "The rest stay Pending.",
                    more_nodes(grown, f"ask for at most {counted(most, 'pod')}"),
                ),
            )
