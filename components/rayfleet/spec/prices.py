"""Price overrides for `rayfleet plan`, and the lookup of a price."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.values import Name

Usd = Annotated[float, Field(ge=0, le=1_000_000)]


class PricesSpec(Spec):
    """In US dollars. What is left out has its list price in us-east-1."""

    pools: dict[Name, Usd] = Field(default_factory=dict)
    """One node for an hour, by pool: for spot, reserved, discounted or your own machines."""
    control_plane: Usd | None = None
    """The control plane for an hour."""
    nat_gateway: Usd | None = None
    """One NAT gateway for an hour, without its traffic."""
    public_address: Usd | None = None
    """One public IPv4 address for an hour."""
    disk_gib: Usd | None = None
    """One GiB of a node's EBS disk for a month."""
    disk_throughput: Usd | None = None
    """One MiB/s of a gp3 disk, above the 125 that are included, for a month."""
    disk_iops: Usd | None = None
    """One provisioned IOPS of a disk for a month. gp3 includes 3,000."""
    lustre_gib: Usd | None = None
    """One GiB of FSx for Lustre for a month."""


@dataclass(frozen=True)
class Price:
    usd: float
    own: bool = False
    """The user gave it."""


def price_of(own: float | None, listed: float | None) -> Price | None:
    """None if the price is unknown. Callers must not count that as zero."""
    if own is not None:
        return Price(own, own=True)
    return None if listed is None else Price(listed)


def node_price(
    prices: PricesSpec,
    name: str,
    pool: NodePoolSpec,
    machines: Sequence[InstanceType] | None = None,
) -> Price | None:
    """For an hour: the user's, else the on-demand list price of the pool's dearest type.

    `machines` are the pool's types after a patch. A Capacity Block has no list price.
    """
    listed = [m.usd_per_hour for m in (pool.machines if machines is None else machines)]
    known = listed and None not in listed and not pool.capacity_block
    return price_of(prices.pools.get(name), max(filter(None, listed)) if known else None)


HOURS_IN_A_MONTH = 730
