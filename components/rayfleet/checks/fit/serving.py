"""The pods that a RayService's fewest replicas keep, whatever its groups' own minimum."""

from dataclasses import replace
from functools import partial

from rayfleet.checks.fit.demands import serve_demands
from rayfleet.checks.fit.ray_groups import ray_pods
from rayfleet.checks.fit.ray_packing import ray_layout
from rayfleet.checks.fit.search import first_true, fits
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.scope import Scope, Subject


def pods_for_replicas(service: Subject, scope: Scope, percent: int = 100) -> list[int]:
    """A lower bound for each group, at this target capacity. Serve rounds it, and not to 0."""
    least = [pods.least for pods in workload_of(service, scope).sets]
    wanted = [
        (demand, max(1, (demand.least * percent + 50) // 100))
        for demand in serve_demands(service)
        if demand.least and not demand.assumed
    ]
    groups = ray_pods(service, scope) if wanted else []

    def suffice(index: int, count: int) -> bool:
        fewer = [*groups[:index], replace(groups[index], most=count), *groups[index + 1 :]]
        return fits(ray_layout(wanted, fewer).packing) is not False

    for index, group in enumerate(groups):
        if least[index] < group.most and suffice(index, group.most):
            least[index] = first_true(least[index], group.most, partial(suffice, index))
    return least
