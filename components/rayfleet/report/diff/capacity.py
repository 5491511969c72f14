"""The change in capacity, in the vCPU quotas needed, and in cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rayfleet.report.diff.side import Side
from rayfleet.report.plan.capacity import PoolCapacity, stack_capacity
from rayfleet.report.plan.cost import Cost, stack_cost
from rayfleet.report.plan.quotas import vcpu_quotas
from rayfleet.report.plan.span import Span

End = Literal["min", "max"]
ENDS: tuple[End, End] = ("min", "max")


@dataclass(frozen=True)
class PoolChange:
    cluster: str
    pool: str
    old: PoolCapacity | None
    new: PoolCapacity | None


@dataclass(frozen=True)
class QuotaChange:
    region: str
    name: str
    old: Span
    new: Span


@dataclass(frozen=True)
class CostChange:
    old: Cost
    new: Cost
    unpriced_type_changes: bool = False

    def known_difference(self, end: End) -> float:
        return float(getattr(self.new.known, end) - getattr(self.old.known, end))

    def is_uncertain(self, end: End) -> bool:
        """Whether an unpriced cost line changes too, so that the difference is incomplete."""
        before, after = (
            {
                (line.cluster, line.kind, line.item, line.note, count)
                for line in cost.unknown
                if (count := getattr(line.count, end))
            }
            for cost in (self.old, self.new)
        )
        return before != after or (bool(after) and self.unpriced_type_changes)


@dataclass(frozen=True)
class CapacityChanges:
    pools: Sequence[PoolChange] = ()
    quotas: Sequence[QuotaChange] = ()
    cost: CostChange | None = None
    """None where a side is invalid."""

    @property
    def cost_changes(self) -> bool:
        cost = self.cost
        return cost is not None and any(
            round(cost.known_difference(end), 2) or cost.is_uncertain(end) for end in ENDS
        )

    def __bool__(self) -> bool:
        return bool(self.pools or self.quotas or self.cost_changes)


def compare_capacity(old: Side, new: Side) -> CapacityChanges:
    before, after = _pools(old), _pools(new)
    pools = [
        PoolChange(*key, before.get(key), after.get(key))
        for key in sorted({**before, **after})
        if before.get(key) != after.get(key)
    ]
    needed, needs = _quotas(old), _quotas(new)
    none = Span(0, 0)
    quotas = [
        QuotaChange(*key, needed.get(key, none), needs.get(key, none))
        for key in sorted({**needed, **needs})
        if needed.get(key, none).max != needs.get(key, none).max
    ]
    costs = [stack_cost(side.spec, side.bundle) if side.spec else Cost([]) for side in (old, new)]
    unpriced = {(line.cluster, line.item) for line in costs[1].unknown}
    retyped = any(
        (p.cluster, p.pool) in unpriced
        and p.old
        and p.new
        and p.old.instance_types != p.new.instance_types
        for p in pools
    )
    return CapacityChanges(pools, quotas, CostChange(costs[0], costs[1], retyped))


def _pools(side: Side) -> dict[tuple[str, str], PoolCapacity]:
    pools = stack_capacity(side.spec, side.bundle) if side.spec else ()
    return {(pool.cluster, pool.pool): pool for pool in pools}


def _quotas(side: Side) -> dict[tuple[str, str], Span]:
    quotas = vcpu_quotas(side.spec, side.bundle) if side.spec else ()
    return {(quota.region, quota.name): quota.vcpus for quota in quotas}
