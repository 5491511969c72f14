"""Flavors from node pools.

Kueue has a quota for each flavor and none across them. So a GPU pool is a flavor of its own only
while no queue's amount spans pools. Everything else is counted in one flavor for all nodes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from rayfleet.render.bundle import NodeShape, Taint
from rayfleet.render.placement import has_gpus
from rayfleet.spec.kueue import KueueQueueSpec, KueueSpec
from rayfleet.spec.quantity import GPU, parse_quantity

ANY_NODE = "rayfleet-any-node"

_ON_EVERY_NODE = ("cpu", "memory", "ephemeral-storage")
# The most node labels, and the most taints, that a ResourceFlavor can have.
_MOST_MARKS = 8

Queues = Mapping[str, KueueQueueSpec]


@dataclass(frozen=True)
class Flavor:
    name: str
    capacity: Mapping[str, Fraction | None]
    """Of each resource that it covers, with every pool at its maximum. None if not known."""
    pool: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[Taint] = ()


def flavors_of(spec: KueueSpec, pools: Sequence[NodeShape]) -> list[Flavor]:
    own = [
        flavor
        for resource, offering in gpu_pools(pools).items()
        if not why_shared(spec, resource, pools)
        for flavor in _by_pool(resource, offering)
    ]
    shapes = [shape for pool in pools for shape in pool.variants or [pool]]
    # Kueue never admits a pod that asks for a resource that its queue does not cover.
    covered = {
        *_ON_EVERY_NODE,
        *(() if pools else (GPU,)),
        *(name for one in shapes for name in (*one.allocatable, *one.allocatable_at_most)),
        *(name for queue in spec.queues.values() for name in stated(queue)),
    }
    covered -= {"pods", *(resource for flavor in own for resource in flavor.capacity)}
    return [Flavor(ANY_NODE, {name: capacity(pools, name) for name in sorted(covered)}), *own]


def gpu_pools(pools: Sequence[NodeShape]) -> dict[str, list[NodeShape]]:
    """By the resource under which they offer their GPUs."""
    found: dict[str, list[NodeShape]] = {}
    for pool in filter(has_gpus, pools):
        found.setdefault(pool.gpu_resource, []).append(pool)
    return dict(sorted(found.items()))


def capacity(pools: Sequence[NodeShape], resource: str) -> Fraction | None:
    """None if some pool does not say how much it has, or offers it only at run time."""
    unstated = (pool for pool in pools if resource not in pool.allocatable)
    if not pools or any(resource in (*_ON_EVERY_NODE, *p.allocatable_at_most) for p in unstated):
        return None
    return sum((pool.ceiling(resource) for pool in pools), Fraction())


def why_shared(spec: KueueSpec, resource: str, pools: Sequence[NodeShape]) -> str | None:
    """Why the pools that offer a resource cannot each be a flavor."""
    offering = gpu_pools(pools)[resource]
    keys = {key for pool in offering for key in pool.selector}
    for pool in offering:
        marks = _labels(pool, keys)
        if len(marks) > _MOST_MARKS or len(pool.taints) > _MOST_MARKS:
            return f"pool {pool.pool} has more than {_MOST_MARKS} labels or taints"
        # Kueue matches a selector only against the keys that a flavor has.
        if offering[1:] and (missing := keys - marks.keys()):
            return f"pool {pool.pool} lacks the label {min(missing)}, which selects another"
    if offering[1:] and spec.shared_flavor:
        return "sharedFlavor is set, or a workload's GPUs may come from more than one pool"
    for name, queue in sorted(spec.queues.items()):
        usable = usable_pools(name, spec.queues, offering, pools)
        cap, whole = queue.capability.get(resource), capacity(usable, resource) or 0
        binds = resource in queue.guarantee | queue.deserved or (
            cap and parse_quantity(cap) < whole
        )
        if usable[1:] and binds:
            return f"the quota of queue {name} spans {' and '.join(p.pool for p in usable)}"
    return None


def usable_pools(
    name: str, queues: Queues, offering: Sequence[NodeShape], pools: Sequence[NodeShape]
) -> list[NodeShape]:
    """Those of `offering` that a queue and its ancestors allow. A list that names no pool of this
    cluster is meant for another."""
    here = {pool.pool for pool in pools}
    lists = [queue.pools for queue in ancestry(name, queues) if here & set(queue.pools)]
    return [pool for pool in offering if all(pool.pool in allowed for allowed in lists)]


def ancestry(name: str, queues: Queues) -> Iterator[KueueQueueSpec]:
    """The queue, and then those above it."""
    while name in queues:
        yield queues[name]
        name = queues[name].parent


def stated(queue: KueueQueueSpec) -> dict[str, str]:
    return queue.guarantee | queue.deserved | queue.capability


def _by_pool(resource: str, offering: Sequence[NodeShape]) -> Iterator[Flavor]:
    keys = {key for pool in offering for key in pool.selector}
    for pool in offering:
        amounts = {resource: capacity([pool], resource)}
        yield Flavor(
            f"rayfleet-pool-{pool.pool}", amounts, pool.pool, _labels(pool, keys), pool.taints
        )


def _labels(pool: NodeShape, keys: set[str]) -> dict[str, str]:
    known = {**pool.labels, **pool.selector}
    return {key: known[key] for key in sorted(keys & known.keys())}
