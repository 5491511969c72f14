"""Ray's demands as a packing on the pods that its cluster can have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rayfleet.checks.fit.demands import UNIT, Demand, Request
from rayfleet.checks.fit.packing import MANY, Bin, Item, Packing, Vector
from rayfleet.checks.fit.ray_groups import RayGroup
from rayfleet.checks.fit.search import MOST_ITEMS_SEARCHED
from rayfleet.checks.model.amounts import total


@dataclass(frozen=True)
class RayLayout:
    packing: Packing
    resources: tuple[str, ...]
    """The first dimensions. Those after them count shares of single GPUs."""
    owners: tuple[tuple[Demand, Request], ...]
    """Of each item."""

    def overbooked_gpus(self) -> Demand | None:
        """A placement group with more fractional bundles than a pod's single GPUs hold, where the
        pod's totals would hold more. Ray leaves such a group pending even if other pods have room.
        """
        plain = len(self.resources)
        for item, (demand, _) in zip(self.packing.items, self.owners, strict=True):
            by_totals = replace(item, needs=item.needs[:plain])
            for b in item.bins if demand.strategy in ("PACK", "SPREAD") else ():
                room = self.packing.bins[b].room
                if item.copies(room) < min(item.count, by_totals.copies(room[:plain])):
                    return demand
        return None


def ray_layout(wanted: Sequence[tuple[Demand, int]], groups: Sequence[RayGroup]) -> RayLayout:
    """Places each demand as many times as it is paired with."""
    axes = _Axes([request for demand, _ in wanted for request in demand.requests])
    bins = tuple(
        Bin(axes.vector({name: group.offers(name) for name in axes.resources}), group.most)
        for group in groups
    )
    items: list[Item] = []
    owners = []
    for demand, count in wanted:
        parts = _parts(demand, axes)
        spread = demand.strategy == "STRICT_SPREAD"
        # Bundles of different placement groups may share a pod, so this is exact only for one.
        apart = frozenset(
            range(len(items), len(items) + len(parts)) if spread and count == 1 else ()
        )
        for request, needs in parts:
            usable = frozenset(
                b
                for b, group in enumerate(groups)
                if group.most
                and group.matches(request.selector)
                and all(map(int.__le__, needs, bins[b].room))
            )
            copies, per_pod = count * request.count, count if spread else demand.per_pod or MANY
            items.append(Item(needs, copies, copies, usable, per_pod, apart - {len(items)}))
            owners.append((demand, request))
    return RayLayout(Packing(tuple(items), bins), axes.resources, tuple(owners))


class _Axes:
    """The dimensions of the packing.

    A fraction of a GPU must come from a single GPU, so each fraction that is asked for gets a
    dimension, which counts how many of that size still fit.
    """

    def __init__(self, requests: Sequence[Request]) -> None:
        self.resources = tuple(dict.fromkeys(name for r in requests for name in r.needs))
        gpus = {request.needs.get("GPU", 0) for request in requests}
        self._shares = sorted(share for share in gpus if 0 < share < UNIT)[:MOST_ITEMS_SEARCHED]

    def vector(self, needs: Mapping[str, int]) -> Vector:
        in_shares = (_in_shares(needs.get("GPU", 0), share) for share in self._shares)
        return (*(needs.get(name, 0) for name in self.resources), *in_shares)


def _in_shares(gpus: int, share: int) -> int:
    per_gpu = UNIT // share
    if gpus >= UNIT:
        return gpus // UNIT * per_gpu
    # A GPU has at most one request above a half, so that one can answer for the waste too.
    return per_gpu - (UNIT - gpus) // share if 2 * gpus > UNIT else gpus // share


def _parts(demand: Demand, axes: _Axes) -> list[tuple[Request, Vector]]:
    """The items of a demand: equal bundles are counted together, and STRICT_PACK's are summed."""
    alike: dict[str, Request] = {}
    for request in demand.requests:
        key = repr((request.needs, request.selector))
        alike[key] = replace(
            request, count=request.count + (alike[key].count if key in alike else 0)
        )
    parts = [(request, axes.vector(request.needs)) for request in alike.values()]
    if demand.strategy != "STRICT_PACK":
        return parts
    whole = Request(
        total((request.needs, request.count) for request, _ in parts),
        selector={key: value for request, _ in parts for key, value in request.selector.items()},
    )
    scaled = ([need * request.count for need in needs] for request, needs in parts)
    return [(whole, tuple(map(sum, zip(*scaled, strict=True))))]
