"""The room that the platform's own pods take on each cluster, and the room that they leave."""

from collections.abc import Iterator
from dataclasses import dataclass

from rayfleet.checks.faults.fit.platform import platform_faults
from rayfleet.checks.fit.cluster import Room
from rayfleet.checks.fit.inventory import KnownPods, known_pods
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
    for index, room in enumerate(load.nodes.rooms):
        yield _pool(room, [node for node in load.placement if node.room == index])


def _pool(room: Room, used: list[UsedNode]) -> PoolUse:
    nodes = Span(max(room.pool.min_count, len(used)), room.pool.max_count)
    taken = total((node.used, 1) for node in used)
    left = {
        name: Span(*(count * room.free(name) - taken.get(name, 0) for count in nodes))
        for name in RESOURCES
        if name in room.allocatable
    }
    return PoolUse(room.pool.pool, nodes, room.daemons, taken, left)
