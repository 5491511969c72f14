"""Decides a packing: by bounds, by first fit, and where both fail by a bounded exact search."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from operator import add, le

from rayfleet.checks.fit.packing import Limits, Packing, Vector, first_fit, less, shortfall

SEARCH_STEPS = 30_000
MOST_ITEMS_SEARCHED = 32


class OutOfStepsError(Exception):
    """The search gave up."""


@dataclass
class Steps:
    left: int = SEARCH_STEPS

    def take(self, count: int = 1) -> None:
        self.left -= count
        if self.left < 0:
            raise OutOfStepsError


@lru_cache(maxsize=256)
def fits(packing: Packing) -> bool | None:
    """True and False are proved. None means that the search gave up."""
    if first_fit(packing):
        return True
    if shortfall(packing):
        return False
    try:
        return _search(packing, Steps())
    except OutOfStepsError:
        return None


def _search(packing: Packing, steps: Steps) -> bool:
    """Adds one node at a time, and keeps every count of placed items that can be reached."""
    counts = tuple(item.count for item in packing.items)
    # Of states that differ only in the last item's count, the highest is as good as any.
    best: dict[Vector, int] = {(0,) * (len(counts) - 1): 0}
    for index, bin in enumerate(packing.bins):
        if bin.shared:
            continue
        full = list(_full_fillings(packing, index, counts, steps))
        fresh = dict(best)
        for _ in range(bin.count):
            steps.take(len(fresh) * len(full))
            grown: dict[Vector, int] = {}
            for start, last in fresh.items():
                for filling in full:
                    sums = zip((*start, last), filling, counts, strict=True)
                    placed = tuple(min(had + more, count) for had, more, count in sums)
                    if _enough(packing, placed):
                        return True
                    if placed[-1] > best.get(placed[:-1], -1):
                        best[placed[:-1]] = grown[placed[:-1]] = placed[-1]
            if not (fresh := grown):
                break
    reached = {(*start, last) for start, last in best.items()}
    for limits in dict.fromkeys(bin.shared for bin in packing.bins if bin.shared):
        reached = _under_limits(packing, limits, reached, steps)
        if any(_enough(packing, placed) for placed in reached):
            return True
    return False


def _under_limits(
    packing: Packing, limits: Limits, reached: set[Vector], steps: Steps
) -> set[Vector]:
    """The counts that nodes under `limits` can raise `reached` to. It stops once one is enough."""
    counts = tuple(item.count for item in packing.items)
    options: dict[Vector, list[Vector]] = {}
    for index, bin in enumerate(packing.bins):
        if bin.shared == limits and bin.count and any(index in i.bins for i in packing.items):
            for filling in _full_fillings(packing, index, counts, steps):
                _keep_if_cheaper(options, filling, bin.cost)
    nothing = (0,) * len(limits.amounts)
    spent = {placed: [nothing] for placed in reached}
    fresh = [(placed, nothing) for placed in reached]
    nodes = [(filling, cost) for filling, costs in options.items() for cost in costs]
    while fresh:
        steps.take(len(fresh) * len(nodes))
        before, fresh = fresh, []
        for (start, had), (filling, cost) in product(before, nodes):
            total = tuple(map(add, had, cost))
            placed = tuple(map(min, map(add, start, filling), counts))
            if all(map(le, total, limits.amounts)) and _keep_if_cheaper(spent, placed, total):
                if _enough(packing, placed):
                    return {placed}
                fresh.append((placed, total))
    return set(spent)


def _keep_if_cheaper(known: dict[Vector, list[Vector]], key: Vector, cost: Vector) -> bool:
    """Keeps, for each key, the costs that no other is below in every limit."""
    costs = known.get(key, [])
    if any(all(map(le, other, cost)) for other in costs):
        return False
    known[key] = [cost, *(other for other in costs if not all(map(le, cost, other)))]
    return True


def _enough(packing: Packing, placed: Vector) -> bool:
    return sum(placed) >= packing.minimum and all(
        n >= item.least for n, item in zip(placed, packing.items, strict=True)
    )


def _full_fillings(packing: Packing, bin: int, counts: Vector, steps: Steps) -> Iterator[Vector]:
    for held, room in fillings(packing, bin, counts, steps):
        if not any(
            held[i] < n and more_of(packing, bin, i, held, room) for i, n in enumerate(counts)
        ):
            yield held


def fillings(
    packing: Packing, bin: int, counts: Sequence[int], steps: Steps
) -> list[tuple[Vector, Vector]]:
    """Every way to fill one node with at most `counts` of the items, and the room left."""
    if len(counts) > MOST_ITEMS_SEARCHED:
        raise OutOfStepsError
    found: list[tuple[Vector, Vector]] = [((0,) * len(counts), packing.bins[bin].room)]
    for index, item in enumerate(packing.items):
        for held, room in list(found):
            most = min(counts[index], more_of(packing, bin, index, held, room))
            steps.take(1 + 3 * most)
            found += (
                ((*held[:index], n, *held[index + 1 :]), less(room, item.needs, n))
                for n in range(1, most + 1)
            )
    return found


def more_of(packing: Packing, bin: int, index: int, held: Vector, room: Vector) -> int:
    """How many more of an item fit on a node that holds `held`."""
    item = packing.items[index]
    if bin not in item.bins or any(held[other] for other in item.conflicts):
        return 0
    return min(item.copies(room), item.per_node - held[index])


def first_true(low: int, high: int, holds: Callable[[int], object]) -> int:
    """The least number from `low` for which `holds`, or `high` if none below it does."""
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle + 1, high)
    return low


def most_that_fit(packing: Packing, index: int, ceiling: int) -> int:
    """An upper bound on one item's count, up to `ceiling`, with the others at their least."""
    counts = [item.least for item in packing.items]

    def too_many(count: int) -> bool:
        return fits(packing.with_counts([*counts[:index], count, *counts[index + 1 :]])) is False

    ceiling = min(ceiling, packing.slots(packing.items[index], ceiling))
    return first_true(1, ceiling, too_many) - 1 if ceiling and too_many(ceiling) else ceiling


def nodes_needed(packing: Packing, bin: int) -> int | None:
    """A count of one bin's nodes with which everything is placed, if there is one."""
    plenty = packing.bins[bin].count + sum(item.count for item in packing.items)
    if not first_fit(packing.with_nodes(bin, plenty)):
        return None
    low = packing.bins[bin].count + 1
    return first_true(low, plenty, lambda count: first_fit(packing.with_nodes(bin, count)))
