"""The nodes that a cluster has and may have, and the pods that none of them can take."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from rayfleet.checks.faults.fit.pods import no_node
from rayfleet.checks.faults.fit.wording import more_nodes, why_no_room
from rayfleet.checks.fit.cluster import Nodes, Room
from rayfleet.checks.fit.search import fits
from rayfleet.checks.fit.workload import PodSet
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.diagnosis.step import Step, scope_of
from rayfleet.live.observation import Surroundings, at, name_of
from rayfleet.render.bundle import Data, NodeShape

_BY_FAULT = {
    "selector": Cause.SELECTOR,
    "taint": Cause.TAINT,
    "port": Cause.CONSTRAINT,
    "resource": Cause.RESOURCE_NOT_OFFERED,
    "size": Cause.POD_TOO_LARGE,
}
_UNAVAILABLE = "taint node.kubernetes.io/"


class Capacity:
    def __init__(self, around: Surroundings) -> None:
        self._around = around

    @cached_property
    def at_most(self) -> Nodes:
        """Each pool at its maximum, and the nodes that belong to no pool."""
        pools, nodes = self._around.pools, self._around.nodes or ()
        others = [node for node in nodes if not any(_is_in(node, pool) for pool in pools)]
        # On their own, NodePools would be taken for the whole cluster.
        published = {pool.node_pool for pool in pools}
        node_pools = self._around.node_pools if pools or nodes else ()
        others += [one for one in node_pools if name_of(one) not in published]
        return Nodes(scope_of(others, pools), optimistic=True)

    def suited(self, sets: Iterable[PodSet]) -> list[Room]:
        """Those whose labels and taints admit one of `sets`."""
        ways = zip(*map(self.at_most.obstacles, sets), strict=True)
        return [room for room, way in zip(self.at_most.rooms, ways, strict=True) if not all(way)]

    def nodes_of(self, room: Room) -> list[Data]:
        named = room.pool.node_names
        nodes = self._around.nodes or ()
        return [n for n in nodes if (name_of(n) in named if named else _is_in(n, room.pool))]

    def never(self, step: Step) -> Obstacle | None:
        nodes = self.at_most
        if not nodes.rooms:
            return None
        if found := _first_fault(step.sets, nodes):
            return found
        if step.is_start and fits((layout := nodes.layout(step.whole)).packing) is False:
            fix = more_nodes(layout, f"lower {step.whole.sized_by} or the requests")
            return because(Cause.GANG_TOO_LARGE, f"it {why_no_room(step.whole, layout)}", fix)
        return None

    def unlike_their_pool(self, step: Step) -> Obstacle | None:
        """Nodes that would suit a pod if they were as described: not cordoned, tainted by hand,
        or without their device plugin."""
        for pods in step.sets:
            rooms = self.suited([pods])
            rooms = [room for room in rooms if all(room.offers(n) for n in pods.requests)]
            nodes = [node for room in rooms for node in self.nodes_of(room)]
            found = nodes and _first_fault([pods], Nodes(scope_of(nodes), optimistic=False))
            if found and found.cause is Cause.RESOURCE_NOT_OFFERED:
                return replace(found, fix="Its pool should have it: is the device plugin running?")
            if found and found.cause is not Cause.POD_TOO_LARGE:
                return found
        return None


def _first_fault(sets: Iterable[PodSet], nodes: Nodes) -> Obstacle | None:
    for pods in sets:
        if found := no_node(pods, nodes):
            tag, fault = found
            cause = Cause.NODE_UNAVAILABLE if _UNAVAILABLE in fault.message else _BY_FAULT[tag]
            return because(cause, fault.message, fault.fix)
    return None


def _is_in(node: Data, pool: NodeShape) -> bool:
    labels = at(node, "metadata", "labels") or {}
    return (pool.selector or pool.labels).items() <= labels.items()
