"""Node pools as the scheduler will see them."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from rayfleet.conventions.labels import (
    ARCHITECTURE_LABEL,
    CAPACITY_TYPE_LABEL,
    COLOCATION_LABEL,
    GPU_PRESENT_LABEL,
    INSTANCE_TYPE_LABEL,
    KARPENTER_CAPACITY_LABEL,
    NODE_POOL_LABEL,
    OS_LABEL,
    OVERSUBSCRIPTION_LABEL,
    POOL_LABEL,
    ZONE_ID_LABEL,
)
from rayfleet.render.allocatable import Allocatable, allocatable
from rayfleet.render.bundle import Data, Hardware, NodeShape, Taint
from rayfleet.render.karpenter import shapes as karpenter
from rayfleet.render.volcano.colocation import ColocatedShape, colocation_labels, offered_when_idle
from rayfleet.spec.aws.karpenter_pool import karpenter_pool_problems
from rayfleet.spec.aws.node_group import pool_zones
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import SpecError
from rayfleet.spec.quantity import GI, GPU, parse_quantity
from rayfleet.spec.resources import exact
from rayfleet.spec.volcano.colocation import ColocationSpec

ACCELERATOR_LABEL = "k8s.amazonaws.com/accelerator"
GPU_TAINT = Taint(GPU, "true", "NoSchedule")

_KUBELET_DEFAULT_PODS = 110
_WORTHWHILE_NVME_GB = 100


def node_shapes(
    pools: Mapping[str, NodePoolSpec],
    cluster: str = "",
    *,
    own: bool = False,
    zones: Sequence[str] = (),
) -> dict[str, NodeShape]:
    """One shape per pool. `own` means that rayfleet creates the nodes, in `zones` if known."""
    return {
        name: (_karpenter_shape if pool.karpenter else _shape)(name, pool, cluster, own, zones)
        for name, pool in sorted(pools.items())
    }


def cluster_shapes(name: str, cluster: ClusterSpec) -> dict[str, NodeShape]:
    zones = cluster.eks.zone_ids if cluster.eks else ()
    return node_shapes(cluster.node_pools, name, own=cluster.has_own_nodes, zones=zones)


def own_labels(name: str, pool: NodePoolSpec) -> dict[str, str]:
    """The labels that rayfleet puts on the nodes that it creates."""
    labels = {POOL_LABEL: name} | colocation_labels(pool.colocation)
    if pool.physical_gpus:
        labels[GPU_PRESENT_LABEL] = "true"
    # The autoscaler waits for a node with this label to offer nvidia.com/gpu, by that name.
    if pool.physical_gpus and pool.machines and gpu_resource(pool) == GPU and not pool.karpenter:
        models = {machine.accelerator_model for machine in pool.machines}
        model = (models.pop() if len(models) == 1 else None) or "gpu"
        labels[ACCELERATOR_LABEL] = "nvidia-" + model.lower().replace(" ", "-")[:56]
    return dict(sorted((labels | pool.labels).items()))


def gpu_resource(pool: NodePoolSpec) -> str:
    if pool.mig:
        return f"nvidia.com/mig-{pool.mig.profile}"
    return f"{GPU}.shared" if pool.time_slicing and pool.time_slicing.rename else GPU


def capacity_type(pool: NodePoolSpec) -> str:
    return "SPOT" if pool.spot else "CAPACITY_BLOCK" if pool.capacity_block else "ON_DEMAND"


def root_disk_gib(pool: NodePoolSpec) -> int:
    if pool.disk_size:
        return math.ceil(parse_quantity(pool.disk_size) / GI)
    return 200 if any(machine.accelerator_count for machine in pool.machines) else 100


def used_nvme_gb(pool: NodePoolSpec) -> int:
    size = min((machine.local_nvme_gb for machine in pool.machines), default=0)
    wanted = size >= _WORTHWHILE_NVME_GB if pool.local_nvme is None else pool.local_nvme
    return size if wanted else 0


def uses_nvme(pool: NodePoolSpec) -> bool:
    """Of a NodePool, whose types without disks of their own use the root disk."""
    sizes = [machine.local_nvme_gb for machine in pool.machines if machine.local_nvme_gb]
    worthwhile = min(sizes, default=0) >= _WORTHWHILE_NVME_GB
    return worthwhile if pool.local_nvme is None else pool.local_nvme


def taints_of(pool: NodePoolSpec) -> tuple[Taint, ...]:
    if pool.taints is None:
        return (GPU_TAINT,) if pool.physical_gpus else ()
    return tuple(Taint(taint.key, taint.value, taint.effect) for taint in pool.taints)


def _karpenter_shape(
    name: str, pool: NodePoolSpec, cluster: str, own: bool, cluster_zones: Sequence[str]
) -> NodeShape:
    spec, origin = pool.karpenter, ("clusters", cluster, "nodePools", name)
    assert spec
    if problems := [problem.under(*origin) for problem in karpenter_pool_problems(pool)]:
        raise SpecError(problems)
    is_theirs = spec.existing or spec.adopted  # Its nodes lack rayfleet's labels.
    node_pool, zones = spec.name or name, tuple(pool_zones(pool, cluster_zones))
    choices = {KARPENTER_CAPACITY_LABEL: karpenter.capacity_types(pool), ZONE_ID_LABEL: zones}
    labels = {
        OS_LABEL: "linux",
        NODE_POOL_LABEL: node_pool,
        **({GPU_PRESENT_LABEL: "true"} if pool.physical_gpus else {}),
        **{key: values[0] for key, values in choices.items() if len(values) == 1},
        **(pool.labels if is_theirs else own_labels(name, pool)),
    }
    base = NodeShape(
        pool=name,
        allocatable={},
        labels=labels,
        taints=taints_of(pool),
        min_count=0,
        max_count=pool.max,
        selector={NODE_POOL_LABEL: node_pool} if is_theirs else {POOL_LABEL: name},
        gpu_resource=gpu_resource(pool),
        all_labels_known=not is_theirs,
        cluster=cluster,
        origin=origin,
        zones=zones,
        node_pool=node_pool,
        weight=spec.weight or 0,
        limits=karpenter.pool_limits(pool),
        label_choices={key: values for key, values in choices.items() if len(values) > 1},
    )
    ours = not (spec.existing or spec.node_class)
    hardware = Hardware(
        root_disk_bytes=root_disk_gib(pool) * GI if ours or pool.disk_size else None,
        raid=uses_nvme(pool) if ours else bool(pool.local_nvme),
        efa=pool.efa,
        gpu_slices=pool.gpu_slices,
    )
    return karpenter.of_variants([karpenter.type_shape(base, m, hardware) for m in pool.machines])


def _shape(
    name: str, pool: NodePoolSpec, cluster: str, own: bool, cluster_zones: Sequence[str]
) -> NodeShape:
    figures = _pool_allocatable(pool, own)
    machines = pool.machines
    by_type = {INSTANCE_TYPE_LABEL: machines[0].name} if machines else {}
    labels = {
        OS_LABEL: "linux",
        ARCHITECTURE_LABEL: pool.architecture
        or (machines[0].architecture if machines else "amd64"),
        **({} if own and machines[1:] else by_type),
        **({GPU_PRESENT_LABEL: "true"} if pool.physical_gpus else {}),
        **({CAPACITY_TYPE_LABEL: capacity_type(pool)} if own or pool.spot else {}),
        **(own_labels(name, pool) if own else pool.labels),
    }
    zones = pool_zones(pool, cluster_zones)
    if len(zones) == 1:
        labels[ZONE_ID_LABEL] = zones[0]
    shape = NodeShape(
        pool=name,
        allocatable=figures.cautious,
        labels=labels,
        taints=taints_of(pool),
        min_count=pool.min,
        max_count=pool.max,
        selector={POOL_LABEL: name} if own else _identifying_labels(pool) or by_type or pool.labels,
        instance_type=pool.instance_type,
        gpu_resource=gpu_resource(pool),
        allocatable_at_most=figures.at_most,
        all_labels_known=own,
        cluster=cluster,
        origin=("clusters", cluster, "nodePools", name),
        zones=tuple(zones) if own else (),
    )
    return _colocated(shape, pool.colocation) if pool.colocation else shape


def _identifying_labels(pool: NodePoolSpec) -> dict[str, str]:
    """The labels that identify a pool. Colocation labels do not: other pools have them too."""
    shared = (COLOCATION_LABEL, OVERSUBSCRIPTION_LABEL) if pool.colocation else ()
    return {key: value for key, value in pool.labels.items() if key not in shared}


def _colocated(shape: NodeShape, spec: ColocationSpec) -> ColocatedShape:
    at_most = {**shape.allocatable, **shape.allocatable_at_most}
    # The autoscaler is told what rayfleet's own nodes offer, and must buy none for spare capacity.
    offered = {} if shape.all_labels_known else offered_when_idle(spec, shape.allocatable)
    figures: Data = {
        "allocatable": {**offered, **shape.allocatable},
        "allocatable_at_most": offered_when_idle(spec, at_most) | dict(shape.allocatable_at_most),
    }
    return ColocatedShape(**vars(shape) | figures, colocation=spec)


def _pool_allocatable(pool: NodePoolSpec, own: bool) -> Allocatable:
    derived = Allocatable({"pods": Fraction(_KUBELET_DEFAULT_PODS)}, {})
    if pool.machines:
        nvme_gb = used_nvme_gb(pool) if own or pool.local_nvme else 0
        root_gib = root_disk_gib(pool) if own or pool.disk_size else 0
        disk_bytes = nvme_gb * 10**9 or root_gib * GI
        derived = allocatable(pool.machines, efa=pool.efa, disk_bytes=disk_bytes)
    stated = exact(pool.resources) | {
        resource: parse_quantity(amount)
        for resource, amount in (("cpu", pool.cpu), ("memory", pool.memory))
        if amount is not None
    }
    each_gpu = pool.gpu_slices or 1
    gpus = {GPU: Fraction()} | {gpu_resource(pool): Fraction(pool.physical_gpus * each_gpu)}
    return Allocatable(
        {key: amount for key, amount in (derived.cautious | stated | gpus).items() if amount},
        {key: amount for key, amount in derived.at_most.items() if key not in stated},
    )
