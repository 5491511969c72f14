"""The nodes that Karpenter would launch for a packing, which need not be the best choice."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from rayfleet.checks.fit.packing import Item, Limits, Packing, Vector, less

_MOST_PODS_SIMULATED = 600


@dataclass
class _Claim:
    """A node that is planned or launched, with the room that each of its possible types leaves."""

    rooms: dict[int, Vector]
    held: dict[int, int] = field(default_factory=dict)

    def take(self, index: int, item: Item) -> bool:
        if self.held.get(index, 0) >= item.per_node or not item.conflicts.isdisjoint(self.held):
            return False
        rooms = {
            b: less(room, item.needs, 1)
            for b, room in self.rooms.items()
            if b in item.bins and item.copies(room)
        }
        if rooms:
            self.rooms, self.held[index] = rooms, self.held.get(index, 0) + 1
        return bool(rooms)


@dataclass(frozen=True)
class Provisioned:
    nodes: list[int]
    """The bin of each node."""
    unplaced: dict[int, int]
    """By item."""


@lru_cache(maxsize=256)
def provisioned(packing: Packing, order: tuple[int, ...]) -> Provisioned | None:
    """What Karpenter launches for the items in `order` at their `count`. None for too many pods.

    It adds pods to a planned node while any allowed type holds them all, and then launches the
    cheapest such type. It does not look ahead to what that leaves of the limits.
    """
    waiting = [index for index in order for _ in range(packing.items[index].count)]
    if len(waiting) > _MOST_PODS_SIMULATED:
        return None
    left = {bin.limits: bin.limits.amounts for bin in packing.bins if bin.limits}
    launched: list[_Claim] = []
    while waiting:
        planned, waiting = _plan(packing, waiting, launched, dict(left))
        if not planned:
            break
        for claim in planned:
            cheapest = min(claim.rooms, key=lambda b: packing.bins[b].price)
            claim.rooms, bin = {cheapest: claim.rooms[cheapest]}, packing.bins[cheapest]
            assert bin.limits
            left[bin.limits] = less(left[bin.limits], bin.cost, 1)
        launched += planned
    unplaced = {index: waiting.count(index) for index in dict.fromkeys(waiting)}
    return Provisioned([min(claim.rooms) for claim in launched], unplaced)


def _plan(
    packing: Packing, pods: list[int], launched: list[_Claim], left: dict[Limits, Vector]
) -> tuple[list[_Claim], list[int]]:
    """One round. Until it is launched, a node counts as the largest of its possible types."""
    types: dict[Limits, list[int]] = defaultdict(list)
    for b, bin in enumerate(packing.bins):
        if bin.limits:
            types[bin.limits].append(b)
    planned: list[_Claim] = []
    waiting: list[int] = []
    for index in pods:
        item = packing.items[index]
        if waiting and waiting[-1] == index:
            waiting.append(index)
            continue
        emptiest_first = sorted(planned, key=lambda claim: sum(claim.held.values()))
        if any(claim.take(index, item) for claim in (*launched, *emptiest_first)):
            continue
        for limits in sorted(types, key=lambda limits: (-limits.weight, limits.name)):
            within = (b for b in types[limits] if packing.bins[b].within(left[limits]))
            claim = _Claim({b: packing.bins[b].room for b in within})
            if claim.take(index, item):
                costs = zip(*(packing.bins[b].cost for b in claim.rooms), strict=True)
                left[limits] = less(left[limits], tuple(map(max, costs)), 1)
                planned.append(claim)
                break
        else:
            waiting.append(index)
    return planned, waiting
