"""From a number of GPUs to a pool, a number of pods and their size."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction

from rayfleet.errors import InputError
from rayfleet.render.bundle import NodeShape
from rayfleet.render.placement import has_gpus
from rayfleet.render.submit.request import Shape
from rayfleet.spec.quantity import GI, GPU

# The rest of a node is for DaemonSets and sidecars.
_USED = Fraction(85, 100)
_WITHOUT_GPUS = (2, 8)
_FOR_EACH_GPU = (4, 16)


@dataclass(frozen=True)
class Size:
    pool: NodeShape | None
    pods: int
    gpus: int
    """Of each pod, as are the cores and the memory."""
    cpu: str
    memory: str


def size_of(shape: Shape, pools: Collection[NodeShape]) -> Size:
    """`pools` are those that it may go to."""
    gpus = shape.gpus or 0
    if shape.nodes and gpus % shape.nodes:
        raise InputError(
            f"{gpus} GPUs cannot be spread evenly over {shape.nodes} nodes. --gpus is the total: "
            "make it a multiple of --nodes."
        )
    if gpus:
        sizes = [_on_gpus(shape, gpus, pool) for pool in pools if has_gpus(pool) or shape.pool]
        return min(sizes, key=_preference, default=_on_gpus(shape, gpus, None))
    pool = next(iter(pools)) if shape.pool else None
    cpu, gib = _WITHOUT_GPUS
    if nodes := [one for one in pools if pool or takes_plain_pods(one)]:
        shares = [_share(one, Fraction(1), _WITHOUT_GPUS) for one in nodes]
        cpu, gib = map(min, zip(_WITHOUT_GPUS, max(shares), strict=True))
    return Size(pool, shape.nodes or 1, 0, shape.cpus or str(cpu), shape.memory or f"{gib}Gi")


def takes_plain_pods(pool: NodeShape) -> bool:
    repels = any(taint.effect != "PreferNoSchedule" for taint in pool.taints)
    return bool(pool.max_count) and not (repels or has_gpus(pool))


def _on_gpus(shape: Shape, gpus: int, pool: NodeShape | None) -> Size:
    most = _gpus_of(pool)
    each = max(n for n in range(1, max(min(most, gpus), 1) + 1) if gpus % n == 0)
    each = gpus // shape.nodes if shape.nodes else each
    usual = (_FOR_EACH_GPU[0] * each, _FOR_EACH_GPU[1] * each)
    cpu, gib = (
        _share(pool, min(Fraction(each, most), Fraction(1)), usual) if pool and most else usual
    )
    return Size(pool, gpus // each, each, shape.cpus or str(cpu), shape.memory or f"{gib}Gi")


def _share(pool: NodeShape, share: Fraction, usual: tuple[int, int]) -> tuple[int, int]:
    """Cores and GiB. `usual` stands in for what is not known of the node."""
    cpu, memory = pool.allocatable.get("cpu"), pool.allocatable.get("memory")
    return (
        max(1, math.floor(cpu * _USED * share)) if cpu else usual[0],
        max(1, math.floor(memory * _USED * share / GI)) if memory else usual[1],
    )


def _gpus_of(pool: NodeShape | None) -> int:
    return int(pool.allocatable.get(pool.gpu_resource, 0)) if pool else 0


def _preference(size: Size) -> tuple[object, ...]:
    """A pool that can hold it, with whole GPUs, on few nodes, and on small ones."""
    assert size.pool
    most = _gpus_of(size.pool)
    is_short = size.pods > size.pool.max_count * (most // size.gpus)
    return is_short, size.pool.gpu_resource != GPU, size.pods, most, size.pool.pool
