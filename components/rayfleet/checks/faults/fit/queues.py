"""Faults of a workload that is too large for its queue."""

from collections.abc import Iterator, Mapping, Sequence

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.diagnosis import Diagnosis, TaggedFault
from rayfleet.checks.faults.fit.kueue import maximum_not_admitted, never_admitted, wrong_flavor
from rayfleet.checks.faults.fit.wording import breakdown, pod_of, queue_fix
from rayfleet.checks.fit.kueue import kueue_shortfalls, routes
from rayfleet.checks.fit.queues import Limit, Shortfall, queues
from rayfleet.checks.fit.workload import Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.amounts import show
from rayfleet.checks.model.volcano.scheduler import scheduler_in
from rayfleet.checks.rule import error, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import capital


@Diagnosis
def queue_faults(subject: Subject, scope: Scope) -> Iterator[TaggedFault]:
    workload = workload_of(subject, scope)
    in_kueue = any(routes(workload, scope))
    checks = (
        *(_gang_above, _pod_above, _reservation_above) * bool(workload.queue),
        *(never_admitted, wrong_flavor) * in_kueue,
        *(_early_pods_above, _maximum_above) * bool(workload.queue),
        *(maximum_not_admitted,) * in_kueue,
    )
    for check in checks:
        if found := list(check(workload, scope)):
            yield from found
            return


def exceeded_limits(
    queue: str | None, needs: Mapping[str, int], scope: Scope
) -> Iterator[tuple[str, Limit]]:
    for resource, need in needs.items() if queue else ():
        limits = scope.derived(queues).limits(queue or "", resource)
        if passed := [limit for limit in limits if need > limit.amount]:
            yield resource, min(passed, key=lambda limit: (not limit.certain, limit.amount))


def shortfalls(workload: Workload, counts: Sequence[int], scope: Scope) -> Iterator[Shortfall]:
    """What these pods lack in their Volcano queue, and then in their queue in Kueue."""
    needs = workload.needs(counts)
    for resource, limit in exceeded_limits(workload.queue, needs, scope):
        yield Shortfall(resource, needs[resource], limit)
    yield from kueue_shortfalls(workload, counts, scope)


def _gang_above(workload: Workload, scope: Scope) -> Iterator[TaggedFault]:
    needs = workload.least_needs() if workload.all_or_nothing else {}
    for resource, limit in exceeded_limits(workload.queue, needs, scope):
        parts = breakdown(workload.sets, workload.least_counts(resource), resource)
        message = (
            f"{workload.subject.name} needs {show(resource, needs[resource])} at once ({parts}); "
            f"{limit.reason}. It {'can' if limit.certain else 'may'} never start."
        )
        otherwise = f"lower {workload.sized_by} or the requests"
        fix = queue_fix(limit, resource, needs[resource], otherwise)
        yield limit.cause, (error if limit.certain else warning)(workload.at, message, fix)


def _pod_above(workload: Workload, scope: Scope) -> Iterator[TaggedFault]:
    for pods in workload.sets:
        needs = pods.requests if pods.most else {}
        for resource, limit in exceeded_limits(workload.queue, needs, scope):
            asks = f"{capital(pod_of(pods))} requests {show(resource, needs[resource])}"
            at = workload.at if workload.subject.kind == kinds.POD_GROUP else pods.spec
            fix = queue_fix(limit, resource, needs[resource])
            fault = (error if limit.certain else warning)(at, f"{asks}; {limit.reason}.", fix)
            yield limit.cause, fault


def _reservation_above(workload: Workload, scope: Scope) -> Iterator[TaggedFault]:
    scheduler = scheduler_in(scope)
    enqueues = "enqueue" in scheduler.actions if scheduler else None
    reserved = {} if enqueues is False else workload.reserved
    is_ray = workload.subject.kind in kinds.RAY_KINDS
    for resource, limit in exceeded_limits(workload.queue, reserved, scope):
        message = (
            f"The PodGroup's minResources has {show(resource, reserved[resource])}"
            f"{', since KubeRay counts replicas even above maxReplicas' * is_ray}; {limit.reason}. "
            "The enqueue action, which Volcano runs by default, never admits it."
        )
        otherwise = "keep replicas within maxReplicas" if is_ray else "lower minResources"
        at = workload.at if is_ray else workload.subject.body["spec"]["minResources"][resource]
        fix = queue_fix(limit, resource, reserved[resource], otherwise)
        yield limit.cause, (error if limit.certain and enqueues else warning)(at, message, fix)


def _early_pods_above(workload: Workload, scope: Scope) -> Iterator[TaggedFault]:
    counts = workload.early_counts()
    if not workload.all_or_nothing or sum(map(bool, counts)) < 2:
        return
    needs = workload.needs(counts)
    for resource, limit in exceeded_limits(workload.queue, needs, scope):
        message = (
            f"The minimum of {workload.subject.name} fits its queue, but Volcano may place other "
            f"pods first, up to {show(resource, needs[resource])} "
            f"({breakdown(workload.sets, counts, resource)}); {limit.reason}. It may never start."
        )
        fix = queue_fix(limit, resource, needs[resource], "use fewer replicas")
        yield limit.cause, warning(workload.at, message, fix)


def _maximum_above(workload: Workload, scope: Scope) -> Iterator[TaggedFault]:
    for pods in workload.sets:
        wanted = pods.wanted
        if wanted <= pods.least:
            continue
        counts = [wanted if other is pods else other.least for other in workload.sets]
        needs = workload.needs(counts)
        for resource, limit in exceeded_limits(workload.queue, needs, scope):
            parts = breakdown(workload.sets, counts, resource)
            message = (
                f"With {wanted} replicas of {pods.name}, {workload.subject.name} needs "
                f"{show(resource, needs[resource])} ({parts}); {limit.reason}. Some pods wait."
            )
            fix = queue_fix(limit, resource, needs[resource], "use fewer replicas")
            yield "maximum", warning(pods.count_at, message, fix)
            break
