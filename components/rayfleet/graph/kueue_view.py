"""Kueue's section as it applies to one cluster."""

from collections.abc import Collection

from rayfleet.render.bundle import NodeShape
from rayfleet.render.karmada.names import AGENT_NAMESPACE, GLOBAL_NAMESPACE, SYSTEM_NAMESPACE
from rayfleet.render.mirror.specs import mirrored_kueue
from rayfleet.render.patch import overridden
from rayfleet.render.placement import has_gpus
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.section import VolcanoSpec
from rayfleet.spec.workload import PodSpec, WorkloadSpec


def kueue_on(
    stack: StackSpec, cluster: str, volcano: VolcanoSpec | None, workloads: Collection[WorkloadSpec]
) -> KueueSpec | None:
    if (spec := stack.kueue) is None:
        return None
    pods = (pod for workload in workloads if workload.kueue for pod in _pods_of(workload))
    # Kueue pins a pod to its flavor's pool, and does not look at the size of that pool's nodes.
    roams = any(pod.gpu and len(pod.pool_names) != 1 for pod in pods)
    fleets = [SYSTEM_NAMESPACE, AGENT_NAMESPACE, GLOBAL_NAMESPACE] if stack.karmada else []
    ingress = stack.clusters[cluster].ingress
    is_apart = ingress and all(one.namespace != ingress.namespace for one in workloads)
    platforms = [*fleets, *([ingress.namespace] if ingress and is_apart else [])]
    spec = spec.model_copy(
        update={
            "operator": overridden(spec.operator, spec.operator_overrides.get(cluster)),
            "operator_overrides": {},
            "shared_flavor": spec.shared_flavor or roams,
            "ignored_namespaces": [*spec.ignored_namespaces, *platforms],
        }
    )
    spec = mirrored_kueue(spec, stack.clusters[cluster].image_mirror)
    return spec.in_front_of(volcano) if volcano else spec


def volcano_behind(
    kueue: KueueSpec, volcano: VolcanoSpec, pools: Collection[NodeShape]
) -> VolcanoSpec:
    """Where GPU pools grow, Volcano leaves to Kueue the evictions that Kueue makes.

    Volcano nominates a pod for a victim's node even if the rest of its gang does not fit, and
    never takes that back. An autoscaler buys nothing for such a pod, so the gang stays short.
    """
    grows = any(has_gpus(pool) and pool.min_count < pool.max_count for pool in pools)
    if not grows or kueue.states_its_objects or kueue.existing_queues:
        return volcano
    off = {key: False for key in ("preempt", "reclaim") if getattr(kueue, key)}
    return volcano.model_copy(update={"scheduler": volcano.scheduler.model_copy(update=off)})


def _pods_of(workload: WorkloadSpec) -> list[PodSpec]:
    if isinstance(workload, RayWorkloadSpec):
        return [workload.placed_head, *workload.workers.values()]
    return list(workload.tasks.values()) if isinstance(workload, VolcanoJobSpec) else []
