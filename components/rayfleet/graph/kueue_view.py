"""Kueue's section as it applies to one cluster."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rayfleet.render.karmada.names import SYSTEM_NAMESPACE
from rayfleet.render.kueue.queues import leaf_queues
from rayfleet.render.kueue.quotas import quota_problems
from rayfleet.render.manifests.objects import namespaces_of
from rayfleet.render.mirror.specs import mirrored_kueue
from rayfleet.render.patch import overridden
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.section import VolcanoSpec
from rayfleet.spec.workload import PodSpec, WorkloadSpec

if TYPE_CHECKING:
    from rayfleet.graph.cluster_view import ClusterView


def kueue_on(
    stack: StackSpec, cluster: str, volcano: VolcanoSpec | None, workloads: Iterable[WorkloadSpec]
) -> KueueSpec | None:
    if (spec := stack.kueue) is None:
        return None
    pods = (pod for workload in workloads if workload.kueue for pod in _pods_of(workload))
    # Kueue pins a pod to its flavor's pool, and does not look at the size of that pool's nodes.
    roams = any(pod.gpu and len(pod.pool_names) != 1 for pod in pods)
    plane = [SYSTEM_NAMESPACE] if stack.karmada else []
    spec = spec.model_copy(
        update={
            "operator": overridden(spec.operator, spec.operator_overrides.get(cluster)),
            "operator_overrides": {},
            "shared_flavor": spec.shared_flavor or roams,
            "ignored_namespaces": [*spec.ignored_namespaces, *plane],
        }
    )
    spec = mirrored_kueue(spec, stack.clusters[cluster].image_mirror)
    return spec.in_front_of(volcano) if volcano else spec


def _pods_of(workload: WorkloadSpec) -> list[PodSpec]:
    if isinstance(workload, RayWorkloadSpec):
        return [workload.placed_head, *workload.workers.values()]
    return list(workload.tasks.values()) if isinstance(workload, VolcanoJobSpec) else []


def local_queues(view: "ClusterView") -> dict[str, list[str]]:
    """By namespace. A team's has the team's queues, and any other has all."""
    if view.kueue is None:
        return {}
    queues = leaf_queues(view.kueue)
    namespaces = {*view.spec.namespaces, *(workload.namespace for workload in view.workloads())}
    namespaces.update(*map(namespaces_of, view.manifests.values()))
    found = dict.fromkeys(sorted(namespaces - set(view.kueue.ignored_namespaces)), queues)
    for name, team in view.teams.items():
        found[team.namespace_of(name)] = [queue for queue in queues if queue in team.queues]
    return {namespace: names for namespace, names in found.items() if names}


def kueue_problems(views: Sequence["ClusterView"]) -> Iterator[Problem]:
    """Every cluster has the same queues, so a quota is refused only if none can serve it."""
    unserved = [
        list(quota_problems(view.kueue, list(view.platform.pools.values()), _quotas_in(view)))
        for view in views
        if view.kueue
    ]
    for problem in unserved[0] if unserved else ():
        if all(any(other.path == problem.path for other in found) for found in unserved):
            yield problem
    for view in views:
        for workload in view.workloads():
            if (
                view.kueue
                and workload.kueue
                and workload.namespace in view.kueue.ignored_namespaces
            ):
                message = f"Kueue ignores the namespace {workload.namespace}, which has a workload."
                yield Problem(("kueue",), message, "Move that workload, or give it kueue: false.")


def _quotas_in(view: "ClusterView") -> tuple[str]:
    return ("volcano" if view.volcano else "kueue",)
