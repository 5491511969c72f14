"""Selectors, tolerations and affinity that send a pod to the right nodes."""

from collections.abc import Collection, Sequence

from rayfleet.conventions.labels import DO_NOT_DISRUPT, GPU_PRESENT_LABEL, NODE_POOL_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.node_terms import on_any_of, pool_expressions, required_nodes, tolerations_for
from rayfleet.render.nodes import GPU_TAINT
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.workload import PodSpec


def placement(pod: PodSpec, pool: NodeShape | None, pools: Collection[NodeShape]) -> Data:
    if pool:
        return {
            "nodeSelector": dict(sorted(pool.selector.items())),
            "tolerations": tolerations_for(pool.taints),
        }
    if pod.gpu:
        return {"tolerations": tolerations_for([GPU_TAINT])}
    if pod.node_selector or "nodeAffinity" in pod.affinity:
        return {}  # They may well select GPU nodes.
    return {"affinity": _off_gpu_nodes(pools)}


def in_order_of_preference(pod: PodSpec, pools: Sequence[NodeShape], origin: FieldPath) -> Data:
    """Karpenter drops alternative terms before it drops preferences, and so would skip a pool.
    One term that lists all the pools avoids that, where they have a label that tells them apart."""
    for other in pools if pod.gpu else ():
        if other.gpu_resource != pools[0].gpu_resource:
            message = (
                f"Pool {pools[0].pool} offers {pools[0].gpu_resource} and pool {other.pool} "
                f"offers {other.gpu_resource}, but a pod asks for one of them."
            )
            raise SpecError([Problem(origin, message, "Give each a group of its own.")])
    affinity = on_any_of(pools)
    for key in sorted({key for pool in pools for key in pool.selector}):
        if all({*p.selector} == {key} or (key == NODE_POOL_LABEL and p.node_pool) for p in pools):
            values = [pool.labels[key] for pool in pools]
            affinity = required_nodes([[{"key": key, "operator": "In", "values": values}]])
    affinity["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] = [
        {"weight": 100 - 100 * rank // (len(pools) - 1), "preference": {"matchExpressions": terms}}
        for rank, terms in enumerate(map(pool_expressions, pools[:-1]))
    ]
    taints = (taint for pool in pools for taint in pool.taints)
    return {"affinity": affinity, "tolerations": tolerations_for(taints)}


def karpenter_protection(
    pod: PodSpec, named: Sequence[NodeShape], pools: Collection[NodeShape]
) -> dict[str, str]:
    """The annotation that keeps Karpenter from moving a pod, if it can run on Karpenter's nodes.
    Other pods do not get it, since a new annotation restarts them."""
    reach = named or [
        pool
        for pool in pools
        if has_gpus(pool) == bool(pod.gpu)
        and all(
            taint.effect == "PreferNoSchedule" or (pod.gpu and taint.key == GPU_TAINT.key)
            for taint in pool.taints
        )
    ]
    return {DO_NOT_DISRUPT: "true"} if any(pool.node_pool for pool in reach) else {}


def has_gpus(pool: NodeShape) -> bool:
    return pool.gpu_resource in pool.allocatable


def _off_gpu_nodes(pools: Collection[NodeShape]) -> Data:
    avoided = {GPU_PRESENT_LABEL: {"true"}}
    cpu_labels = {label for pool in pools if not has_gpus(pool) for label in pool.labels.items()}
    for pool in pools:
        # A tainted pool repels the pod by itself. Naming it too would restart the pod whenever
        # such a pool is added.
        repels = any(taint.effect != "PreferNoSchedule" for taint in pool.taints)
        own_labels = set(pool.selector.items()) - cpu_labels
        if has_gpus(pool) and not repels and own_labels:
            key, value = min(own_labels)
            avoided.setdefault(key, set()).add(value)
    expressions = [
        {"key": key, "operator": "NotIn", "values": sorted(values)}
        for key, values in sorted(avoided.items())
    ]
    return required_nodes([expressions])
