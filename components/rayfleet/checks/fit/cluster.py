"""The free capacity of each node pool, and a workload as a packing problem on the pools.

Some facts are estimates, such as a node's allocatable memory, so there are two views. The
optimistic one takes each in the workload's favour: what fails there is an error. What fails only in
the pessimistic one is a warning.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import le

from rayfleet.checks.fit.exclusions import (
    HostPort,
    conflicts_in,
    host_ports,
    needed_topology_keys,
    ports_of,
)
from rayfleet.checks.fit.packing import MANY, Bin, Item, Limits, Packing, Vector, at_most
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.model.amounts import ONE, Amounts, from_exact, plus
from rayfleet.checks.model.installed.pods import daemon_sets
from rayfleet.checks.model.node_matching import Obstacle, obstacles
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.scope import Scope, Subject, per_subject
from rayfleet.conventions.labels import HOSTNAME_LABEL
from rayfleet.render.karpenter.shapes import list_price

# Every node has these, so one that is not stated is unknown. The last two appear at run time.
_UNSTATED = ("cpu", "memory", "pods", "ephemeral-storage")
_DYNAMIC = ("kubernetes.io/batch-", "vpc.amazonaws.com/pod-eni")
# Volcano counts these for each device, against annotations and not against allocatable.
_PER_DEVICE = ("volcano.sh/vgpu-memory", "volcano.sh/vgpu-cores", "volcano.sh/gpu-memory")


@dataclass(eq=False)
class Room:
    """The capacity of one node of a pool, and the part of it that DaemonSets take."""

    pool: Pool
    allocatable: Amounts
    daemons: Amounts = field(default_factory=dict)
    daemon_names: list[str] = field(default_factory=list)
    daemon_ports: dict[HostPort, str] = field(default_factory=dict)
    left_out: list[Subject] = field(default_factory=list)
    """The DaemonSets that select the node, and are too large for it."""

    def offers(self, resource: str) -> int:
        """A node's allocatable amount of a resource, or MANY where that is not known."""
        if resource.startswith(_PER_DEVICE):
            return MANY
        if resource in self.allocatable:
            return self.allocatable[resource]
        unknown = resource in _UNSTATED or resource.startswith(_DYNAMIC) or not self.allocatable
        return MANY if unknown else 0

    def free(self, resource: str) -> int:
        offered = self.allocatable.get(resource)
        if offered is None or resource.startswith(_PER_DEVICE):
            return self.offers(resource)
        return max(offered - self.daemons.get(resource, 0), 0)

    def as_bin(self, room: Vector = ()) -> Bin:
        pool, whole = self.pool, self.pool.whole
        if whole is None or not pool.counted:
            return Bin(room, pool.max_count)
        # Not in thousandths: these are only compared with each other.
        amounts = tuple(int(amount) for amount in pool.limits.values())
        limits = Limits(pool.pool, amounts, pool.weight, bool(amounts and whole.variants[1:]))
        cost = tuple(int(pool.counted.get(key, 0)) for key in pool.limits)
        return Bin(room, pool.max_count, limits, cost, list_price(pool))


@dataclass(frozen=True)
class Layout:
    """A packing whose items are a workload's sets, and whose bins are `rooms`."""

    packing: Packing
    resources: tuple[str, ...]
    rooms: Sequence[Room]


class Nodes:
    def __init__(self, scope: Scope, *, optimistic: bool) -> None:
        self.optimistic = optimistic
        self.rooms = [self._room(pool, scope) for pool in known_pools(scope)]
        self._obstacles: dict[str, list[list[Obstacle]]] = {}
        self._bins: dict[tuple[str, ...], tuple[Bin, ...]] = {}

    def total(self, resource: str) -> int | None:
        """The amount that Volcano divides among queues: all that is allocatable, whatever
        DaemonSets and taints there are.
        """
        amount = at_most((room.as_bin(), room.offers(resource)) for room in self.rooms)
        return amount if self.rooms and amount < MANY else None

    def obstacles(self, pods: PodSet) -> list[list[Obstacle]]:
        """For each pool, the selectors, taints and ports that keep these pods off it."""
        ports = sorted(ports_of(pods)) if pods.has_ports else []
        key = f"{pods.placement}{ports}" if ports else pods.placement
        if key not in self._obstacles:
            self._obstacles[key] = [
                [o for o in _obstacles(pods, room, ports) if self._counts(o)] for room in self.rooms
            ]
        return self._obstacles[key]

    @per_subject
    def layout(self, workload: Workload) -> Layout:
        requested = {name for pods in workload.sets for name in pods.requests} | {"pods"}
        # Devices come first, since a shortage of them is the one to name.
        resources = tuple(sorted(requested, key=lambda name: ("/" not in name, name)))
        if resources not in self._bins:
            self._bins[resources] = tuple(
                room.as_bin(tuple(map(room.free, resources))) for room in self.rooms
            )
        bins = self._bins[resources]
        items = tuple(
            self._item(pods, resources, bins, index, conflicts)
            for index, (pods, conflicts) in enumerate(conflicts_in(workload, self.optimistic))
        )
        minimum = min(workload.minimum, sum(pods.start for pods in workload.sets))
        return Layout(Packing(items, bins, minimum), resources, self.rooms)

    def _item(
        self,
        pods: PodSet,
        resources: tuple[str, ...],
        bins: tuple[Bin, ...],
        index: int,
        conflicts: set[int],
    ) -> Item:
        needs = tuple([ONE if name == "pods" else pods.requests.get(name, 0) for name in resources])
        usable = frozenset(
            b
            for b, in_the_way in enumerate(self.obstacles(pods))
            if not in_the_way and bins[b].count and all(map(le, needs, bins[b].room))
        )
        per_node = 1 if index in conflicts else MANY
        return Item(needs, pods.start, pods.least, usable, per_node, frozenset(conflicts - {index}))

    def _counts(self, obstacle: Obstacle) -> bool:
        return obstacle.certain or not self.optimistic

    def _room(self, pool: Pool, scope: Scope) -> Room:
        bounds = pool.allocatable_at_most if self.optimistic else {}
        room = Room(pool, from_exact({**pool.allocatable, **bounds}))
        for daemon in scope.derived(daemon_sets):
            spec = daemon.body["spec"]["template"]["spec"]
            in_the_way = obstacles(spec, pool)
            if in_the_way and (self.optimistic or any(o.certain for o in in_the_way)):
                continue
            requests = pod_requests(spec) | {"pods": ONE}
            if all(amount <= room.free(name) for name, amount in requests.items()):
                room.daemons = plus(room.daemons, requests)
                room.daemon_names += [daemon.name] * (len(requests) > 1)
                room.daemon_ports |= dict.fromkeys(host_ports(spec), daemon.name)
            else:
                room.left_out.append(daemon)
        return room


def optimistic_nodes(scope: Scope) -> Nodes:
    return Nodes(scope, optimistic=True)


def pessimistic_nodes(scope: Scope) -> Nodes:
    return Nodes(scope, optimistic=False)


def _obstacles(pods: PodSet, room: Room, ports: list[HostPort]) -> Iterator[Obstacle]:
    pool = room.pool
    for obstacle in obstacles(pods.spec, pool):
        # The ExtendedResourceToleration admission plugin, where it is on, adds this toleration.
        admitted = obstacle.kind == "taint" and obstacle.keys[0] in pods.requests
        admitted = admitted and obstacle.text.endswith(":NoSchedule")
        yield replace(obstacle, certain=False) if admitted else obstacle
    for path, key in needed_topology_keys(pods.spec):
        if key != HOSTNAME_LABEL and key not in pool.labels and not pool.may_have_label(key):
            yield Obstacle("selector", path, f"{path[-1]} topologyKey {key}", keys=(key,))
    for port in ports:
        if port in room.daemon_ports:
            text = f"host port {port[0]}, which DaemonSet {room.daemon_ports[port]} holds"
            yield Obstacle("port", ("containers",), text)
