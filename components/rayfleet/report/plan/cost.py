"""A stack's monthly cost. A line with no price counts as unknown, never as free."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rayfleet.checks.field import Field
from rayfleet.checks.model.aws.support import in_extended_support
from rayfleet.render.aws import types
from rayfleet.render.bundle import AwsResource, StackBundle
from rayfleet.report.plan import list_prices as listed
from rayfleet.report.plan.pools import PlannedPool, planned_pools
from rayfleet.report.plan.span import Span, span_sum
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.prices import HOURS_IN_A_MONTH, Price, PricesSpec, node_price, price_of
from rayfleet.spec.quantity import GI
from rayfleet.spec.stack import StackSpec

Kind = Literal["nodes", "disks", "control plane", "NAT", "file system"]

_ONE = Span(1, 1)
_CAVEATS = {
    "spot": "on-demand; spot is usually less",
    "reservation": "a reservation is billed when idle too",
}


@dataclass(frozen=True)
class CostLine:
    cluster: str
    kind: Kind
    item: str
    count: Span
    price: Price | None
    """The monthly price of one unit."""
    key: str
    """The cluster's key by which the user can give the price."""
    note: str = ""
    when_full: Span | None = None
    """For a pool of several sizes: its cost at its ceiling, from the cheapest type to the dearest
    mix. `price` is then that of the dearest type."""

    @property
    def monthly(self) -> Span | None:
        span = self.count.times(self.price.usd) if self.price else None
        return Span(span.min, self.when_full.max) if span and self.when_full else span


@dataclass(frozen=True)
class Cost:
    lines: Sequence[CostLine]

    @property
    def known(self) -> Span:
        return span_sum(line.monthly for line in self.lines if line.monthly)

    @property
    def unknown(self) -> list[CostLine]:
        return [line for line in self.lines if line.price is None]

    def is_complete(self, end: str) -> bool:
        """At `min` or `max`. An unpriced pool that has no nodes there adds nothing."""
        return not any(getattr(line.count, end) for line in self.unknown)

    @property
    def basis(self) -> str:
        own = any(line.price and line.price.own for line in self.lines)
        return (
            f"USD for {HOURS_IN_A_MONTH} hours, at {'your own prices where given, else ' * own}"
            f"on-demand list prices in {listed.REGION}: instances as of "
            f"{listed.instance_prices_date()}, the rest as of {listed.DATE}."
        )


def stack_cost(stack: StackSpec, bundle: StackBundle) -> Cost:
    lines: dict[str, list[CostLine]] = {name: [] for name in sorted(stack.clusters)}
    for pool in planned_pools(stack, bundle):
        lines[pool.cluster] += _pool_lines(pool, stack.clusters[pool.cluster].prices)
    resources = _by_cluster(stack, bundle)
    for name, cluster in stack.clusters.items():
        if not cluster.node_pools:
            lines[name].append(CostLine(name, "nodes", "no nodePools", _ONE, None, "nodePools"))
        lines[name].append(_control_plane(name, cluster))
        lines[name] += _nat_lines(name, resources[name], cluster.prices)
        lines[name] += _lustre_lines(name, resources[name], cluster.prices)
    return Cost([line for of_cluster in lines.values() for line in of_cluster])


def _by_cluster(stack: StackSpec, bundle: StackBundle) -> dict[str, list[AwsResource]]:
    found = defaultdict(list)
    for region in bundle.aws.values():
        for resource in region.resources:
            match resource.origin:
                case ("clusters", str(name), *_):
                    found[name].append(resource)
                case ("storage", str(name), *_):
                    found[stack.cluster_of(stack.storage[name])].append(resource)
    return found


def _for_a_month(hourly: Price | None) -> Price | None:
    return _sum_of([(hourly, HOURS_IN_A_MONTH)])


def _sum_of(terms: Sequence[tuple[Price | None, float]]) -> Price | None:
    """The sum of price times count. None if a term with a count has no price."""
    priced = [(price, count) for price, count in terms if price and count]
    if len(priced) < sum(bool(count) for _, count in terms):
        return None
    return Price(sum(p.usd * count for p, count in priced), any(p.own for p, _ in priced))


def _pool_lines(pool: PlannedPool, prices: PricesSpec) -> Iterator[CostLine]:
    price = node_price(prices, pool.name, pool.spec, pool.machines)
    note = _CAVEATS.get(pool.purchase, "") if price and not price.own else ""
    key = f"prices.pools.{pool.name}"
    line = CostLine(pool.cluster, "nodes", pool.name, pool.nodes, _for_a_month(price), key, note)
    yield _over_types(line, pool) if price and not price.own and pool.shape.variants[1:] else line
    if disks := pool.disks:
        price = _sum_of([term for disk in disks for term in _disk_terms(disk, prices)])
        sizes = " + ".join(f"{_gib_of(d) or '?'}Gi {_type_of(d)}" for d in disks)
        yield CostLine(pool.cluster, "disks", pool.name, pool.nodes, price, "prices.diskGib", sizes)


def _over_types(line: CostLine, pool: PlannedPool) -> CostLine:
    def monthly(machine: InstanceType) -> float:
        return (machine.usd_per_hour or 0) * HOURS_IN_A_MONTH

    pairs = zip(pool.shape.variants, pool.machines, strict=True)
    least = min(one.max_count * monthly(machine) for one, machine in pairs)
    return replace(line, when_full=Span(least, pool.at_most(monthly)))


def _gib_of(disk: Field) -> int | None:
    """A launch template has a number of GiB, and an EC2NodeClass a quantity."""
    size = disk["volumeSize"]
    return size.integer() or math.ceil((size.quantity() or 0) / GI) or None


def _type_of(disk: Field) -> str:
    return disk["volumeType"].text() or "gp3"


def _disk_terms(disk: Field, prices: PricesSpec) -> Iterator[tuple[Price | None, float]]:
    kind, size = _type_of(disk), _gib_of(disk)
    yield (price_of(prices.disk_gib, listed.DISK_GIB.get(kind)), size) if size else (None, 1)
    iops = (disk["iops"].integer() or 0) - (listed.GP3_INCLUDED_IOPS if kind == "gp3" else 0)
    if kind == "gp3" or kind.startswith("io"):
        yield price_of(prices.disk_iops, listed.DISK_IOPS.get(kind)), max(iops, 0)
    if kind == "gp3":
        extra = (disk["throughput"].integer() or 0) - listed.GP3_INCLUDED_THROUGHPUT
        yield price_of(prices.disk_throughput, listed.GP3_THROUGHPUT), max(extra, 0)


def _control_plane(name: str, cluster: ClusterSpec) -> CostLine:
    eks = cluster.aws
    extended = bool(eks and in_extended_support(eks.version))
    hourly = listed.CONTROL_PLANE_IN_EXTENDED_SUPPORT if extended else listed.CONTROL_PLANE
    price = _for_a_month(price_of(cluster.prices.control_plane, hourly if eks else None))
    item = f"EKS {eks.version}" if eks else "existing"
    note = "extended support" * extended
    return CostLine(name, "control plane", item, _ONE, price, "prices.controlPlane", note)


def _nat_lines(name: str, resources: list[AwsResource], prices: PricesSpec) -> Iterator[CostLine]:
    counts = Counter(resource.type for resource in resources)
    for kind, item, key, own, hourly in (
        (
            types.NAT_GATEWAY,
            "gateways",
            "prices.natGateway",
            prices.nat_gateway,
            listed.NAT_GATEWAY,
        ),
        (
            types.ELASTIC_IP,
            "public addresses",
            "prices.publicAddress",
            prices.public_address,
            listed.PUBLIC_ADDRESS,
        ),
    ):
        if counts[kind]:
            price = _for_a_month(price_of(own, hourly))
            yield CostLine(name, "NAT", item, _ONE.times(counts[kind]), price, key)


def _lustre_lines(
    name: str, resources: list[AwsResource], prices: PricesSpec
) -> Iterator[CostLine]:
    for resource in resources:
        if resource.type == types.LUSTRE:
            inputs = Field(resource.inputs)
            size, speed = (
                inputs[key].integer() or 0
                for key in ("storageCapacity", "perUnitStorageThroughput")
            )
            is_listed = inputs["deploymentType"].text() == "PERSISTENT_2"
            each = price_of(prices.lustre_gib, listed.LUSTRE_GIB.get(speed) if is_listed else None)
            price = _sum_of([(each, size)]) if size else None
            store, note = str(resource.origin[1]), f"{size}Gi Lustre"
            yield CostLine(name, "file system", store, _ONE, price, "prices.lustreGib", note)
