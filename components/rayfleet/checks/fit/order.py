"""Finds packings that fail in some placement order, since schedulers never move a placed pod.

An item is left out only when the others have taken so many of its slots that too few remain. So if
no arrangement of the others does that, every order and every choice of nodes succeeds.
"""

from collections.abc import Sequence
from functools import lru_cache
from operator import add, le

from rayfleet.checks.fit.packing import MANY, Item, Packing, Vector
from rayfleet.checks.fit.search import OutOfStepsError, Steps, fillings, more_of


@lru_cache(maxsize=256)
def crowded_out(packing: Packing) -> int | None:
    """An item that some order may leave without room, when all are placed at their `count`."""
    counts = [item.count for item in packing.items]
    for index, item in enumerate(packing.items):
        rivals = _rivals(packing, index, counts)
        spare = packing.slots(item) - item.count
        if packing.shares_limits(item):
            continue  # Its nodes are launched to suit it: see `provisioning.py`.
        if item.count and _damage_at_most(packing, index, rivals) > spare:
            try:
                if spare < 0 or _can_take_more_than(spare, packing, index, rivals):
                    return index
            except OutOfStepsError:
                return index
    return None


def fits_in_any_order(packing: Packing, counts: Sequence[int]) -> bool:
    """A quick proof that `counts` of the items fit in every order. False proves nothing."""
    return not any(map(packing.shares_limits, packing.items)) and all(
        _keeps_its_slots(packing, index, counts) for index in range(len(packing.items))
    )


def _keeps_its_slots(packing: Packing, index: int, counts: Sequence[int]) -> bool:
    item, rivals = packing.items[index], _rivals(packing, index, counts)
    if not item.conflicts:
        # On a large cluster this settles it after a few nodes.
        pairs = zip(packing.items, rivals, strict=True)
        plenty = counts[index] + sum(n * _slots_per_pod(item, other) for other, n in pairs if n)
        if packing.slots(item, plenty) >= plenty:
            return True
    return _damage_at_most(packing, index, rivals) <= packing.slots(item) - counts[index]


def _rivals(packing: Packing, index: int, counts: Sequence[int]) -> Vector:
    reach = packing.items[index].bins
    return tuple(
        0 if i == index or reach.isdisjoint(other.bins) else counts[i]
        for i, other in enumerate(packing.items)
    )


def _damage_at_most(packing: Packing, index: int, rivals: Vector) -> int:
    """Three cheap bounds on the slots that the rivals can take."""
    if not any(rivals):
        return 0
    item = packing.items[index]
    contested: set[int] = set()
    by_pod, by_size = 0, 0.0
    for rival, (other, count) in enumerate(zip(packing.items, rivals, strict=True)):
        if not count:
            continue
        contested |= (shared := other.bins & item.bins)
        rooms = [packing.bins[b].room for b in shared]
        if rival in item.conflicts:
            whole_node = max(item.copies(room) for room in rooms)
            by_pod, by_size = by_pod + count * whole_node, by_size + count * whole_node
            continue
        by_pod += count * _slots_per_pod(item, other)
        by_size += count * max(_slots_per_rival(item, other, room) for room in rooms)
    all_slots = sum(item.copies(packing.bins[b].room) * packing.bins[b].count for b in contested)
    return min(by_pod, int(by_size + 1e-6), all_slots)


def _slots_per_pod(item: Item, rival: Item) -> int:
    """The most that one rival takes, on any node."""
    sizes = zip(rival.needs, item.needs, strict=True)
    return max((-(-theirs // ours) for theirs, ours in sizes if ours), default=0)


def _slots_per_rival(item: Item, rival: Item, room: Vector) -> float:
    """The first slot of a node goes once its slack is used up, and the last when it is full."""
    copies = item.copies(room)
    return max(
        (
            theirs / min(free - copies * ours + 1, (free - ours + 1) / copies)
            for theirs, ours, free in zip(rival.needs, item.needs, room, strict=True)
            if ours and copies and free < MANY
        ),
        default=0.0,
    )


def _can_take_more_than(spare: int, packing: Packing, index: int, rivals: Vector) -> bool:
    steps = Steps()
    worst: dict[Vector, int] = {(0,) * len(rivals): 0}
    for bin in packing.items[index].bins:
        harmful = _harmful_fillings(packing, bin, index, rivals, steps)
        fresh = dict(worst)
        for _ in range(packing.bins[bin].count):
            steps.take(len(fresh) * len(harmful))
            grown: dict[Vector, int] = {}
            for used, damage in fresh.items():
                for held, more in harmful.items():
                    now = tuple(map(add, used, held))
                    if damage + more > worst.get(now, 0) and all(map(le, now, rivals)):
                        if damage + more > spare:
                            return True
                        worst[now] = grown[now] = damage + more
            if not (fresh := grown):
                break
    return False


def _harmful_fillings(
    packing: Packing, bin: int, index: int, rivals: Vector, steps: Steps
) -> dict[Vector, int]:
    """Fillings of one node, with the slots that they take, in which every pod adds to the harm."""
    copies = packing.items[index].copies(packing.bins[bin].room)
    damage = {
        held: copies - more_of(packing, bin, index, held, room)
        for held, room in fillings(packing, bin, rivals, steps)
    }
    return {
        held: taken
        for held, taken in damage.items()
        if taken
        and all(damage[(*held[:i], n - 1, *held[i + 1 :])] < taken for i, n in enumerate(held) if n)
    }
