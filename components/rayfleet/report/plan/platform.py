"""The room that the platform's own pods take on each cluster, and the room that they leave."""

from collections.abc import Iterator
from dataclasses import dataclass

from rayfleet.checks.faults.fit.platform import platform_faults
from rayfleet.checks.fit.cluster import Room
from rayfleet.checks.fit.inventory import KnownPods, known_pods
from rayfleet.checks.fit.packing import at_most
from rayfleet.checks.fit.platform import UsedNode, pessimistic_platform
from rayfleet.checks.model.amounts import Amounts, total
from rayfleet.checks.scope import Scope
from rayfleet.report.plan.span import Span

RESOURCES = ("cpu", "memory")


@dataclass(frozen=True)
class PoolUse:
    """By the likely placement, and the low estimate of the nodes."""

    pool: str
    nodes: Span
    """From the pool's min, or as many more as the platform needs."""
    per_node: Amounts
    """Taken by DaemonSets."""
    taken: Amounts
    """By the platform's other pods."""
    left: dict[str, Span]
    """Without a resource that the stack file does not state."""


@dataclass(frozen=True)
class PlatformUse:
    cluster: str
    pods: list[KnownPods]
    pools: list[PoolUse]
    reasons: list[str]
    """Why it does not fit, or may not."""


def platform_use(cluster: str, scope: Scope) -> PlatformUse:
    pods = [one for one in known_pods(scope) if one.owner and one.replicas != 0]
    faults = (fault for found in scope.derived(platform_faults).values() for fault in found)
    return PlatformUse(cluster, pods, list(_pools(scope)), [fault.message for fault in faults])


def _pools(scope: Scope) -> Iterator[PoolUse]:
    load = scope.derived(pessimistic_platform)
    rooms = load.nodes.rooms
    for name in sorted({room.pool.pool for room in rooms}):
        used = [node for node in load.placement if rooms[node.room].pool.pool == name]
        yield _pool([room for room in rooms if room.pool.pool == name], used, rooms)


def _pool(types: list[Room], used: list[UsedNode], rooms: list[Room]) -> PoolUse:
    """`types` has several rooms only for a NodePool, with the largest first."""
    room = types[0]
    running = [rooms[node.room] for node in used]
    idle = max(room.pool.min_count - len(used), 0)
    nodes = Span(len(used) + idle, max(one.pool.max_count for one in types))
    taken = total((node.used, 1) for node in used)
    left = {
        name: Span(
            idle * room.free(name) + sum(one.free(name) for one in running) - taken.get(name, 0),
            at_most((one.as_bin(), one.free(name)) for one in types) - taken.get(name, 0),
        )
        for name in RESOURCES
        if name in room.allocatable
    }
    return PoolUse(room.pool.pool, nodes, room.daemons, taken, left)
