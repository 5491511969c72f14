"""The platform's own pods on the nodes, and the room that they leave for a workload.

The scheduler may put most of them on any of several nodes. So an error needs a proof that holds for
every placement: `beside` gives the joint packing. A warning needs only the likely placement, in
which they come first and are spread over the nodes that are there: `after` gives what that leaves.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rayfleet.checks import kinds
from rayfleet.checks.fit.cluster import Layout, Nodes, optimistic_nodes, pessimistic_nodes
from rayfleet.checks.fit.packing import Bin, Packing, Shortfall, Vector, less, shortfall
from rayfleet.checks.fit.search import first_true, most_that_fit
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.amounts import Amounts
from rayfleet.checks.model.installed.pods import Installed, installation
from rayfleet.checks.scope import Scope
from rayfleet.render.node_terms import is_system_pool

# Above this a count is a mistake, and the proof of the rule on the platform says so.
_MOST_PLACED = 200


@dataclass
class UsedNode:
    """One node that holds platform pods."""

    room: int
    """The index of its pool."""
    used: Amounts = field(default_factory=dict)
    held: Counter[int] = field(default_factory=Counter)
    """How many pods of each of the platform's sets."""


class PlatformLoad:
    """The platform's pods, DaemonSets aside, in one view of the nodes. Those that no node can take
    are left out, since they take no room."""

    def __init__(self, scope: Scope, nodes: Nodes) -> None:
        self.nodes = nodes
        self.members: list[Installed] = []
        self.sets: list[PodSet] = []
        pools = [room.pool for room in nodes.rooms]
        self.has_other_nodes = not any(map(is_system_pool, pools))
        """Every cluster has a node for DNS, so one without a system pool is described in part."""
        if self.has_other_nodes and nodes.optimistic:
            return
        for member in scope.derived(installation).members:
            if member.subject.kind == kinds.DAEMON_SET:
                continue
            workload = workload_of(member.subject, scope)
            (pods,), (item,) = workload.sets, nodes.layout(workload).packing.items
            if pods.start and item.bins:
                self.members.append(member)
                self.sets.append(replace(pods, name=member.subject.name, least=pods.start))

    @cached_property
    def workload(self) -> Workload:
        """All of them as one gang. Only where there are some."""
        first = self.members[0]
        return Workload(first.subject, self.sets, first.at)

    @cached_property
    def layout(self) -> Layout:
        return self.nodes.layout(self.workload)

    @cached_property
    def is_short(self) -> bool:
        """Whether they need more than the nodes have, even with no workload."""
        return bool(self.sets) and shortfall(self.layout.packing) is not None

    @cached_property
    def placement(self) -> list[UsedNode]:
        """The largest pods first, each on the emptiest node, as kube-scheduler scores them. A pool
        grows only for a pod that fits on no node that is there."""
        if not self.sets:
            return []
        packing, resources = self.layout.packing, self.layout.resources
        counts = [min(item.count, _MOST_PLACED) for item in packing.items]
        nodes = [
            UsedNode(b)
            for b, room in enumerate(self.nodes.rooms)
            for _ in range(min(room.pool.min_count, sum(counts)))
        ]
        order = sorted(range(len(counts)), key=lambda i: packing.slots(packing.items[i]))
        for index in (i for i in order for _ in range(counts[i])):
            if node := self._emptiest(nodes, index) or self._added(nodes, index):
                node.held[index] += 1
                for name, need in zip(resources, packing.items[index].needs, strict=True):
                    node.used[name] = node.used.get(name, 0) + need
        return [node for node in nodes if node.held]

    def beside(self, workload: Workload) -> Layout:
        """The workload's sets, and after them the platform's."""
        return self.nodes.layout(replace(workload, sets=[*workload.sets, *self.sets], minimum=0))

    def shortfall(self, joint: Layout, counts: Sequence[int]) -> Shortfall | None:
        """A proof that `counts` of a workload's sets fit beside the platform in no placement."""
        packing = joint.packing.with_counts([*counts, *(pods.least for pods in self.sets)])
        return shortfall(packing)

    def after(self, layout: Layout) -> Packing:
        """A workload's packing, with each node of the likely placement as a bin of its own."""
        packing, nodes = layout.packing, self.placement
        taken = Counter(node.room for node in nodes)
        whole = packing.without_nodes(taken).bins
        shared = (Bin(_left(node, layout), 1) for node in nodes)
        first = len(packing.bins)
        items = tuple(
            replace(
                item,
                bins=item.bins | {first + n for n, at in enumerate(nodes) if at.room in item.bins},
            )
            for item in packing.items
        )
        return Packing(items, (*whole, *shared), packing.minimum)

    def most_beside(self, workload: Workload, index: int, ceiling: int) -> int:
        """How many pods of one set fit, up to `ceiling`, with the other sets at their least: an
        upper bound in the optimistic view, and by the likely placement in the other."""
        layout = self.nodes.layout(workload)
        most = most_that_fit(layout.packing, index, ceiling)
        if not self.sets or self.is_short:
            return most
        if not self.nodes.optimistic:
            return most_that_fit(self.after(layout), index, most)
        joint = self.beside(workload)
        return (
            first_true(1, most + 1, lambda n: self.shortfall(joint, workload.with_count(index, n)))
            - 1
        )

    def _emptiest(self, nodes: list[UsedNode], index: int) -> UsedNode | None:
        item = self.layout.packing.items[index]
        able = (
            node
            for node in nodes
            if node.room in item.bins
            and item.copies(_left(node, self.layout))
            and node.held[index] < item.per_node
            and item.conflicts.isdisjoint(node.held)
        )
        return min(able, key=self._fullness, default=None)

    def _fullness(self, node: UsedNode) -> float:
        room = self.nodes.rooms[node.room]
        return sum(node.used.get(name, 0) / (room.free(name) or 1) for name in ("cpu", "memory"))

    def _added(self, nodes: list[UsedNode], index: int) -> UsedNode | None:
        """A node of the smallest pool that can grow, which wastes the least."""
        packing, running = self.layout.packing, Counter(node.room for node in nodes)
        left = packing.without_nodes(running).bins
        growing = [b for b in packing.items[index].bins if left[b].count > 0]
        if not growing:
            return None
        nodes.append(UsedNode(min(growing, key=lambda b: (self.nodes.rooms[b].free("cpu"), b))))
        return nodes[-1]


def optimistic_platform(scope: Scope) -> PlatformLoad:
    return PlatformLoad(scope, scope.derived(optimistic_nodes))


def pessimistic_platform(scope: Scope) -> PlatformLoad:
    return PlatformLoad(scope, scope.derived(pessimistic_nodes))


def _left(node: UsedNode, layout: Layout) -> Vector:
    used = tuple(node.used.get(name, 0) for name in layout.resources)
    return less(layout.packing.bins[node.room].room, used, 1)
