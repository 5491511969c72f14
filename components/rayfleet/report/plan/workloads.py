"""The fit of each workload beside the platform, by the arithmetic of the fit rules."""

from dataclasses import dataclass
from typing import Literal

from rayfleet.checks.faults.fit.queues import shortfalls
from rayfleet.checks.faults.fit.workload import DIAGNOSES
from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.fit.cluster import Layout
from rayfleet.checks.fit.kueue import routes
from rayfleet.checks.fit.platform import PlatformLoad, optimistic_platform, pessimistic_platform
from rayfleet.checks.fit.search import first_true
from rayfleet.checks.fit.workload import UNBOUNDED, Workload
from rayfleet.checks.fit.workloads import FIT_KINDS, workload_of
from rayfleet.checks.rule import Fault
from rayfleet.checks.scope import Scope, Subject
from rayfleet.finding import Severity
from rayfleet.report.plan.span import Span

Verdict = Literal["fits", "may wait", "does not fit", "unknown"]


@dataclass(frozen=True)
class GroupFit:
    """A span of counts goes from the low estimate of a node's room to the high one."""

    name: str
    least: int
    most: int | None
    """None where it has no maximum."""
    per_node: dict[str, Span]
    """Pods per node, for each pool that can run them."""
    room: Span | None
    """How many its nodes and its queue hold, up to `most`, with the other groups at their least.
    None where the nodes are not known."""


@dataclass(frozen=True)
class WorkloadFit:
    cluster: str
    workload: str
    queue: str | None
    verdict: Verdict
    groups: list[GroupFit]
    reasons: list[str]


def workload_fits(cluster: str, scope: Scope) -> list[WorkloadFit]:
    subjects = (subject for subject in scope.of_kind(*FIT_KINDS) if not subject.implied)
    return [_fit(cluster, subject, scope) for subject in sorted(subjects, key=str)]


def _fit(cluster: str, subject: Subject, scope: Scope) -> WorkloadFit:
    found = [diagnosis.found(subject, scope) for diagnosis in DIAGNOSES]
    faults = [fault for of_one in found for _, fault in of_one or ()]
    try:
        workload = workload_of(subject, scope)
        in_kueue = (route.queue.name for route in routes(workload, scope) if route)
        queue, groups = workload.queue or next(in_kueue, None), _groups(workload, scope)
    except UnknownValueError:
        queue, groups = None, []
    verdict = _verdict(faults, is_known=bool(scope.pools and groups) and None not in found)
    reasons = list(dict.fromkeys(fault.message for fault in faults))
    return WorkloadFit(cluster, str(subject), queue, verdict, groups, reasons)


def _verdict(faults: list[Fault], *, is_known: bool) -> Verdict:
    severities = {fault.severity for fault in faults}
    if Severity.ERROR in severities:
        return "does not fit"
    if Severity.WARNING in severities:
        return "may wait"
    return "fits" if is_known and not severities else "unknown"


def _groups(workload: Workload, scope: Scope) -> list[GroupFit]:
    loads = [scope.derived(view) for view in (pessimistic_platform, optimistic_platform)]
    layouts = [load.nodes.layout(workload) for load in loads]
    groups = []
    for index, pods in enumerate(workload.sets):
        pessimistic, optimistic = (_per_node(layout, index) for layout in layouts)
        per_node = {pool: Span(pessimistic.get(pool, 0), most) for pool, most in optimistic.items()}
        room = Span(*(_room(workload, load, index, scope) for load in loads))
        most = pods.most if pods.most < UNBOUNDED else None
        groups.append(
            GroupFit(pods.name, pods.least, most, per_node, room if scope.pools else None)
        )
    return groups


def _per_node(layout: Layout, index: int) -> dict[str, int]:
    item, bins = layout.packing.items[index], layout.packing.bins
    # Of a NodePool's types, the one that holds the most is last, and stays.
    copies = dict(sorted((layout.rooms[b].pool.pool, item.copies(bins[b].room)) for b in item.bins))
    return {pool: min(copies[pool], UNBOUNDED) for pool in sorted(copies)}


def _room(workload: Workload, load: PlatformLoad, index: int, scope: Scope) -> int:
    def above_its_queue(count: int) -> bool:
        counts = workload.with_count(index, count)
        return any(shortfalls(workload, counts, scope))

    most = load.most_beside(workload, index, workload.sets[index].most)
    return first_true(1, most + 1, above_its_queue) - 1
