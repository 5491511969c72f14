"""Resources and node placement of monitoring's own pods."""

from rayfleet.render.bundle import Data
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.objects import present
from rayfleet.render.placement import placement
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec
from rayfleet.spec.problems import Problem, SpecError, choices
from rayfleet.spec.workload import PodSpec


def resources(cpu: str, memory: str, memory_limit: str) -> Data:
    return {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory_limit}}


def pod_placement(spec: ClusterMonitoringSpec, watched: Watched) -> Data:
    """Keeps a pod off GPU nodes, where its volume would block scale-down."""
    pools = watched.pools
    if spec.pool and spec.pool not in pools:
        message = f"Cluster {watched.cluster} has no node pool '{spec.pool}'."
        fix = choices(spec.pool, list(pools)) if pools else "Describe it under nodePools."
        raise SpecError([Problem(("monitoring", "pool"), message, fix)])
    if not spec.pool and len(watched.gpu_pools) == len(pools):
        return {}
    return present(**placement(PodSpec(), pools.get(spec.pool or ""), pools.values()))
