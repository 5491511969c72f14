"""Kueue's quotas, from queues in the words that Volcano's have.

A share is a nominal quota, a capability a borrowing limit, and a guarantee a lending limit. The
root cohort holds what the pools offer beyond the shares, so that Kueue admits no more than fits.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import NodeShape
from rayfleet.render.kueue.flavors import (
    Flavor,
    Queues,
    ancestry,
    capacity,
    gpu_pools,
    usable_pools,
    why_shared,
)
from rayfleet.render.teams.names import ACCELERATOR
from rayfleet.spec.kueue import KueueQueueSpec, KueueSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import format_quantity, is_bytes, parse_quantity
from rayfleet.spec.resources import exact, short_name

ROOT = "root"
DEFAULT = "default"
ZERO = Fraction()


def unlimited(resource: str) -> Fraction:
    """Kueue has no word for it. A thousand queues with this still add up within its integers."""
    return Fraction(2**50 if is_bytes(resource) else 10**6)


@dataclass(frozen=True)
class Quota:
    nominal: Fraction
    borrowing: Fraction | None = None
    lending: Fraction | None = None


def own_queues(spec: KueueSpec) -> dict[str, KueueQueueSpec]:
    """With the queue of workloads that name none, unless no queue is derived."""
    has_others = spec.existing_queues or spec.states_its_objects
    if DEFAULT in spec.existing_queues or (has_others and not spec.queues):
        return dict(spec.queues)
    return {DEFAULT: KueueQueueSpec(), **spec.queues}


def children_of(parent: str, queues: Queues) -> list[str]:
    above = {
        name: queue.parent if queue.parent in queues else ROOT for name, queue in queues.items()
    }
    return sorted(name for name in queues if above[name] == parent)


@dataclass(frozen=True)
class Division:
    """How one resource of one flavor is divided among the queues."""

    spec: KueueSpec
    pools: Sequence[NodeShape]
    flavor: Flavor
    resource: str

    def of_leaf(self, name: str) -> Quota:
        queue = self._queues[name]
        if not self._takes_part(name):
            limits = (self._amount(one.capability) for one in ancestry(name, self._queues))
            most = min((limit for limit in limits if limit is not None), default=None)
            return Quota(unlimited(self.resource) if most is None else most, ZERO, ZERO)
        return self._limited(queue, self._share(name), self._share(name))

    def of_cohort(self, name: str) -> Quota | None:
        """None for a resource that is not lent."""
        if not self._is_lent:
            return None
        below = self._below(name)
        if name == ROOT:
            return Quota(max(self._whole - below, ZERO))
        return self._limited(self._queues[name], self._share(name) - below, self._share(name))

    def serves(self, name: str) -> bool:
        offering = [pool for pool in self.pools if pool.pool == self.flavor.pool]
        return not offering or bool(usable_pools(name, self._queues, offering, self.pools))

    @cached_property
    def _queues(self) -> Queues:
        return own_queues(self.spec)

    @cached_property
    def _is_accelerator(self) -> bool:
        return bool(re.search(ACCELERATOR, self.resource)) or self.resource in gpu_pools(self.pools)

    @cached_property
    def _by_weight(self) -> bool:
        return not any(queue.has_absolute_share for queue in self._queues.values())

    @cached_property
    def _is_lent(self) -> bool:
        if self._is_accelerator and self.flavor.capacity[self.resource]:
            return True
        return any(
            self.resource in queue.guarantee | queue.deserved for queue in self._queues.values()
        )

    def _takes_part(self, name: str) -> bool:
        """A workload that must borrow any resource cannot reclaim. So a queue whose share names
        only GPUs, say, stays out of the division of CPUs."""
        queue = self._queues[name]
        share = queue.guarantee | queue.deserved
        has_other_share = bool(share) or self._by_weight
        return self._is_lent and (
            self._is_accelerator or self.resource in share or not has_other_share
        )

    @cached_property
    def _whole(self) -> Fraction:
        """On unknown nodes, as much as the queues' own figures suggest."""
        if (known := self.flavor.capacity[self.resource]) is not None:
            return known
        limits = (self._amount(queue.capability) or ZERO for queue in self._queues.values())
        return unlimited(self.resource) if self._by_weight else max(limits)

    def _share(self, name: str) -> Fraction:
        """Of a queue with all those below it."""
        queue, known = self._queues[name], self.flavor.capacity[self.resource]
        if not self.serves(name):
            return ZERO
        share = self._amount(queue.guarantee | queue.deserved) or ZERO
        if self._by_weight and self._is_accelerator and known:
            share += self._weighted(name, known)
        limits = [limit for limit in (self._amount(queue.capability), known) if limit is not None]
        return max(min([share, *limits]), self._below(name))

    def _below(self, parent: str) -> Fraction:
        children = children_of(parent, self._queues)
        sharing = (n for n in children if children_of(n, self._queues) or self._takes_part(n))
        return sum(map(self._share, sharing), ZERO)

    def _weighted(self, name: str, whole: Fraction) -> Fraction:
        """An undeclared `default` gets no share beside declared queues: it is usually idle."""
        rivals = {n: q for n, q in (self.spec.queues or self._queues).items() if self.serves(n)}
        if name not in rivals:
            return ZERO
        free = whole - sum(self._amount(queue.guarantee) or ZERO for queue in rivals.values())
        weights = sum(queue.weight for queue in rivals.values())
        return Fraction(math.floor(max(free, ZERO) * rivals[name].weight / weights))

    def _limited(self, queue: KueueQueueSpec, nominal: Fraction, share: Fraction) -> Quota:
        most, held = self._amount(queue.capability), self._amount(queue.guarantee)
        # Kueue cannot protect one queue's loans from being reclaimed.
        borrowing = ZERO if not queue.reclaimable else None if most is None else most - share
        lending = max(share - held, ZERO) if held else None
        return Quota(nominal, borrowing and max(borrowing, ZERO), lending)

    def _amount(self, amounts: dict[str, str]) -> Fraction | None:
        return parse_quantity(amounts[self.resource]) if self.resource in amounts else None


def quota_problems(
    spec: KueueSpec, pools: Sequence[NodeShape], section: FieldPath = ("kueue",)
) -> Iterator[Problem]:
    """The quotas that these pools cannot serve. `section` is where the amounts are stated."""
    for name, queue in sorted(spec.queues.items()):
        for key in ("guarantee", "deserved", "capability"):
            for resource, amount in exact(getattr(queue, key)).items():
                offering = gpu_pools(pools).get(resource)
                usable = usable_pools(name, spec.queues, offering, pools) if offering else pools
                most = capacity(usable, resource) if usable or not offering else ZERO
                if most is not None and amount > most and not (key == "capability" and most):
                    at = (*section, "queues", name, key, short_name(resource))
                    yield Problem(at, *_unserved(name, resource, amount, most, usable))


def _unserved(
    queue: str, resource: str, amount: Fraction, most: Fraction, pools: Sequence[NodeShape]
) -> tuple[str, str]:
    start = f"No flavor can serve {format_quantity(resource, amount)} {resource} for queue {queue}"
    if not most:
        return f"{start}: no pool that it may use offers any.", "Add such a pool, or remove this."
    names = ", ".join(pool.pool for pool in pools if capacity([pool], resource))
    return (
        f"{start}: its pools ({names}) hold at most {format_quantity(resource, most)}.",
        "Lower it, or raise a pool's max.",
    )


def restriction_problems(spec: KueueSpec, pools: Sequence[NodeShape]) -> Iterator[Problem]:
    """A queue's `pools` can be enforced only where each pool is a flavor."""
    for resource, offering in gpu_pools(pools).items():
        reason = why_shared(spec, resource, pools)
        for name, queue in sorted(spec.queues.items()) if reason else ():
            if queue.pools and usable_pools(name, spec.queues, offering, pools) != offering:
                yield Problem(
                    ("kueue", "queues", name, "pools"),
                    f"Kueue cannot keep the queue to these pools. All {resource} count as one "
                    f"flavor, because {reason}.",
                    "Give every queue with a GPU quota, and every workload with GPUs, a single "
                    "pool. Or remove this.",
                )
