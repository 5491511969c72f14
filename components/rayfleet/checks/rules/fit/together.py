"""The rule on all long-running workloads taken together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.beside_platform import beside_platform_faults
from rayfleet.checks.faults.fit.diagnosis import Diagnosis, TaggedFault
from rayfleet.checks.faults.fit.gangs import gang_faults
from rayfleet.checks.faults.fit.pods import pod_faults
from rayfleet.checks.faults.fit.queues import exceeded_limits, queue_faults
from rayfleet.checks.faults.fit.wording import nodes_in, queue_fix
from rayfleet.checks.fit.kueue import Assignment, routes
from rayfleet.checks.fit.packing import MANY, at_most
from rayfleet.checks.fit.platform import optimistic_platform
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.amounts import figure, show, total
from rayfleet.checks.model.installed.pods import is_platform_server
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.finding import Severity
from rayfleet.wording import listed

_KINDS = (kinds.RAY_CLUSTER, kinds.RAY_SERVICE, "apps/Deployment", "apps/StatefulSet")


@dataclass
class _Load:
    needs: Counter[str] = field(default_factory=Counter)
    users: dict[str, list[Subject]] = field(default_factory=lambda: defaultdict(list))

    def add(self, subject: Subject | None, needs: dict[str, int]) -> None:
        """No subject stands for the platform."""
        for resource, amount in needs.items():
            if amount:
                self.needs[resource] += amount
                self.users[resource] += filter(None, [subject])


@Diagnosis
def together_faults(subject: Subject, scope: Scope) -> Iterator[TaggedFault]:
    if fault := scope.derived(_overloads).get(subject):
        yield "together", fault


@rule("fit/not-all-at-once", *_KINDS, needs_others=True)
def not_all_at_once(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Clusters, services, Deployments and StatefulSets should fit in the nodes and queues together.

    Jobs take turns, but these run all the time, so one that waits for another waits for ever.
    The finding is on the last of them.
    """
    return together_faults.faults("together", subject, scope)


def _overloads(scope: Scope) -> dict[Subject, Fault]:
    long_lived = [
        workload_of(subject, scope)
        for subject in scope.of_kind(*_KINDS)
        if not subject.body["spec"]["suspend"].raw
        and not subject.body["metadata"]["ownerReferences"]
        and pod_faults.found(subject, scope) == ()
    ]
    checks = (_in_kueue, _on_nodes, _in_queues)
    return dict(pair for check in checks for pair in check(long_lived, scope))


def _on_nodes(workloads: list[Workload], scope: Scope) -> Iterator[tuple[Subject, Fault]]:
    platform = scope.derived(optimistic_platform)
    nodes = platform.nodes
    if not nodes.rooms or platform.is_short:
        return
    wanted: list[tuple[Subject | None, PodSet]] = [(None, pods) for pods in platform.sets]
    for workload in workloads:
        if not is_platform_server(workload.subject) and _fits_alone(workload.subject, scope):
            wanted += ((workload.subject, pods) for pods in workload.sets)
    by_reach: dict[frozenset[int], _Load] = defaultdict(_Load)
    for subject, pods in wanted:
        reach = frozenset(b for b, way in enumerate(nodes.obstacles(pods)) if not way)
        by_reach[reach].add(subject, total([(pods.requests, pods.start)]))
    for reach in dict.fromkeys((*by_reach, frozenset[int]().union(*by_reach))):
        confined = [load for inner, load in by_reach.items() if inner <= reach]
        rooms = [nodes.rooms[b] for b in sorted(reach)]
        for resource, need in sum((load.needs for load in confined), Counter[str]()).items():
            free = at_most((room.as_bin(), room.free(resource)) for room in rooms)
            if free < need < MANY:
                users = [user for load in confined for user in load.users[resource]]
                where = nodes_in((room for room in rooms if room.free(resource)), resource)
                counting = " with the platform's pods" * bool(platform.sets)
                why = (
                    f"{show(resource, need)}{counting}; there is at most {figure(resource, free)} "
                    f"on {where}"
                )
                yield from _fault(users, why, "Add nodes, or use fewer replicas.")


def _fits_alone(subject: Subject, scope: Scope) -> bool:
    beside = beside_platform_faults.found(subject, scope) or ()
    return all(name != "gang" for name, _ in gang_faults.found(subject, scope) or ()) and all(
        fault.severity is not Severity.ERROR for _, fault in beside
    )


def _in_queues(workloads: list[Workload], scope: Scope) -> Iterator[tuple[Subject, Fault]]:
    by_queue: dict[str, _Load] = defaultdict(_Load)
    for workload in workloads:
        found = queue_faults.found(workload.subject, scope) or ()
        if workload.queue and all(name == "maximum" for name, _ in found):
            starts = [pods.start for pods in workload.sets]
            by_queue[workload.queue].add(workload.subject, workload.needs(starts))
    for queue, load in by_queue.items():
        for resource, limit in exceeded_limits(queue, load.needs, scope):
            why = f"{show(resource, load.needs[resource])}; {limit.reason}"
            fix = queue_fix(limit, resource, load.needs[resource], "use fewer replicas")
            yield from _fault(load.users[resource], why, fix)


def _in_kueue(workloads: list[Workload], scope: Scope) -> Iterator[tuple[Subject, Fault]]:
    assignment, users = Assignment(scope), defaultdict(list)
    for workload in workloads:
        route = next(filter(None, routes(workload, scope)), None)
        found = queue_faults.found(workload.subject, scope) or ()
        if route and all(name == "maximum" for name, _ in found):
            users[route.queue].append(workload.subject)
            starts = [pods.start for pods in workload.sets]
            for resource, need, limit in list(assignment.add(workload, starts))[:1]:
                fix = queue_fix(limit, resource, need, "use fewer replicas")
                yield from _fault(
                    users[route.queue], f"{show(resource, need)}; {limit.reason}", fix
                )


def _fault(users: list[Subject], why: str, fix: str) -> Iterator[tuple[Subject, Fault]]:
    if len(set(users)) > 1:
        message = (
            f"{listed(users)} run all the time, and together need {why}. One of them will wait."
        )
        yield users[-1], warning(users[-1].body["spec"], message, fix)
