"""Bin packing over shapes and counts. It knows nothing of Kubernetes or Ray."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import gcd, inf

Vector = tuple[int, ...]
MANY = 2**80
"""Stands for no limit."""


@dataclass(frozen=True)
class Limits:
    """What the nodes of several bins may cost together."""

    name: str
    amounts: Vector
    weight: int = 0
    is_shared: bool = True
    """False where there is one bin, whose count says it all."""


@dataclass(frozen=True)
class Bin:
    """`count` identical nodes."""

    room: Vector
    count: int
    limits: Limits | None = None
    cost: Vector = ()
    """Of one node, against each of the limits."""
    price: float = 0

    @property
    def shared(self) -> Limits | None:
        return self.limits if self.limits and self.limits.is_shared else None

    def within(self, amounts: Vector) -> int:
        """How many nodes `amounts` of its limits allow."""
        pairs = zip(amounts, self.cost, strict=True)
        return max(min([self.count, *(left // cost for left, cost in pairs if cost)]), 0)


def at_most(values: Iterable[tuple[Bin, int]]) -> int:
    """An upper bound on the sum of a value over the nodes of some bins. Without shared limits, it
    is exact."""
    groups: dict[Limits | None, list[tuple[Bin, int]]] = defaultdict(list)
    for bin, value in values:
        if value and bin.count:
            groups[bin.shared].append((bin, value))
    total = 0
    for limits, group in groups.items():
        bounds = [sum(value * bin.count for bin, value in group)]
        for index, amount in enumerate(limits.amounts if limits else ()):
            costs = [bin.cost[index] for bin, _ in group]
            if all(costs):
                usable = amount - amount % gcd(*costs)
                bounds.append(max(value * usable // bin.cost[index] for bin, value in group))
        step = gcd(*(value for _, value in group))
        total += min(bounds) // step * step
    return total


@dataclass(frozen=True)
class Item:
    """`count` identical pods, of which at least `least` must be placed."""

    needs: Vector
    count: int
    least: int
    bins: frozenset[int]
    per_node: int = MANY
    conflicts: frozenset[int] = frozenset()
    """Other items that it shares no node with. They name it too."""

    def copies(self, room: Vector) -> int:
        """How many fit on one node."""
        copies = self.per_node
        for need, free in zip(self.needs, room, strict=True):
            if need and free // need < copies:
                copies = free // need
        return copies if copies > 0 else 0


@dataclass(frozen=True)
class Packing:
    items: tuple[Item, ...]
    bins: tuple[Bin, ...]
    minimum: int = 0
    """Of all items together."""

    def slots(self, item: Item, enough: float = inf) -> int:
        """How many of one item fit while nothing else is placed. Under shared limits, at most.

        Counting may stop at `enough`.
        """
        total = 0
        for b in item.bins:
            if (bin := self.bins[b]).limits:
                return at_most((self.bins[i], item.copies(self.bins[i].room)) for i in item.bins)
            total += item.copies(bin.room) * bin.count
            if total >= enough:
                break
        return total

    def shares_limits(self, item: Item) -> bool:
        return any(self.bins[b].shared for b in item.bins)

    def with_counts(self, counts: Sequence[int]) -> "Packing":
        items = [
            item
            if item.count == item.least == n
            else Item(item.needs, n, n, item.bins, item.per_node, item.conflicts)
            for item, n in zip(self.items, counts, strict=True)
        ]
        return Packing(tuple(items), self.bins)

    def with_nodes(self, index: int, count: int) -> "Packing":
        bins = (*self.bins[:index], Bin(self.bins[index].room, count), *self.bins[index + 1 :])
        return replace(self, bins=bins)

    def without_nodes(self, taken: Mapping[int, int]) -> "Packing":
        """Less some nodes of each bin, which count against its limits too."""
        left = {bin.limits: bin.limits.amounts for bin in self.bins if bin.limits}
        for b, nodes in taken.items():
            if limits := self.bins[b].limits:
                left[limits] = less(left[limits], self.bins[b].cost, nodes)
        bins = (
            replace(
                bin,
                count=bin.within(left[bin.limits]),
                limits=replace(bin.limits, amounts=left[bin.limits]),
            )
            if bin.limits
            else replace(bin, count=bin.count - taken.get(b, 0))
            for b, bin in enumerate(self.bins)
        )
        return replace(self, bins=tuple(bins))

    def without_exclusions(self) -> "Packing":
        items = (replace(item, per_node=MANY, conflicts=frozenset()) for item in self.items)
        return replace(self, items=tuple(items))


@dataclass(frozen=True)
class Shortfall:
    """A proof that the items cannot be placed."""

    items: tuple[int, ...]
    bins: frozenset[int]
    needed: int
    available: int
    resource: int | None = None
    """None when the figures count items."""


def shortfall(packing: Packing) -> Shortfall | None:
    return next((s for s in _bounds(packing) if s.needed > s.available), None)


def _bounds(packing: Packing) -> Iterator[Shortfall]:
    items, bins = packing.items, packing.bins
    reaches = sorted({item.bins for item in items}, key=lambda reach: (len(reach), sorted(reach)))
    everywhere = frozenset[int]().union(*reaches)
    for reach in dict.fromkeys((*reaches, everywhere)):
        confined = [i for i, item in enumerate(items) if item.least and item.bins <= reach]
        for resource in range(len(items[0].needs) if confined else 0):
            users = tuple(i for i in confined if items[i].needs[resource])
            needed = sum(items[i].needs[resource] * items[i].least for i in users)
            available = at_most((bins[b], bins[b].room[resource]) for b in reach)
            yield Shortfall(users, reach, needed, available, resource)
    slots = [packing.slots(item) for item in items]
    for index, item in enumerate(items):
        yield Shortfall((index,), item.bins, item.least, slots[index])
    placeable = sum(min(item.count, n) for item, n in zip(items, slots, strict=True))
    yield Shortfall(tuple(range(len(items))), everywhere, packing.minimum, placeable)


def first_fit(packing: Packing) -> bool:
    """Whether placing the choosiest and largest items first succeeds."""
    items = packing.items
    order = sorted(range(len(items)), key=lambda i: (len(items[i].bins), packing.slots(items[i])))
    runs = [
        _Run(b, bin.room, {}, bin.count) for b, bin in enumerate(packing.bins) if not bin.shared
    ]
    left = {bin.shared: bin.shared.amounts for bin in packing.bins if bin.shared}

    def place(index: int, wanted: int) -> int:
        placed = _place(runs, index, items[index], wanted)
        while left and placed < wanted:
            if not (run := _thriftiest(packing, items[index], wanted - placed, left)):
                break
            runs.append(run)
            placed += _place(runs, index, items[index], wanted - placed)
        return placed

    if any(place(i, items[i].least) < items[i].least for i in order):
        return False
    missing = packing.minimum - sum(item.least for item in items)
    for i in reversed(order):
        if missing > 0:
            missing -= place(i, min(missing, items[i].count - items[i].least))
    return missing <= 0


@dataclass
class _Run:
    """Nodes of one bin that are filled alike."""

    bin: int
    room: Vector
    held: dict[int, int]
    nodes: int


def _thriftiest(
    packing: Packing, item: Item, wanted: int, left: dict[Limits, Vector]
) -> _Run | None:
    """Takes from `left` the nodes that hold the item for the least share of their limits."""
    options = []
    for b in item.bins:
        bin = packing.bins[b]
        if (limits := bin.shared) and (nodes := bin.within(left[limits])):
            each = min(item.copies(bin.room), wanted)
            shares = (cost / has for cost, has in zip(bin.cost, left[limits], strict=True) if cost)
            if each:
                options.append((max(shares, default=0) / each, b, min(nodes, wanted // each)))
    if not options:
        return None
    _, b, nodes = min(options)
    bin = packing.bins[b]
    assert bin.shared
    left[bin.shared] = less(left[bin.shared], bin.cost, nodes)
    return _Run(b, bin.room, {}, nodes)


def _place(runs: list[_Run], index: int, item: Item, wanted: int) -> int:
    left = wanted
    for run in list(runs):
        if not left:
            break
        if not run.nodes or run.bin not in item.bins or not item.conflicts.isdisjoint(run.held):
            continue
        most = min(item.copies(run.room), item.per_node - run.held.get(index, 0))
        while most and left and run.nodes:
            each = min(most, left)
            nodes = min(run.nodes, left // each)
            held = run.held | {index: run.held.get(index, 0) + each}
            runs.append(_Run(run.bin, less(run.room, item.needs, each), held, nodes))
            run.nodes -= nodes
            left -= nodes * each
    return wanted - left


def less(room: Vector, needs: Vector, times: int) -> Vector:
    return tuple([free - need * times for free, need in zip(room, needs, strict=True)])
