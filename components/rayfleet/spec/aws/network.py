"""Specs for a cluster's VPC: one that rayfleet creates, or an existing one."""

import ipaddress
from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.aws.values import Ipv4Cidr, id_of, overlap, prefix_length
from rayfleet.spec.aws.zones import ZoneId
from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem

_LARGEST, _SMALLEST = 16, 20


class ExistingSubnetSpec(Spec):
    id: Annotated[str, id_of("subnet", "subnet")]
    """A private subnet with a route to the internet, or endpoints for EC2, ECR, EKS and S3."""
    cidr: Ipv4Cidr
    """Its range, against which the pools' addresses are counted."""


class ExistingVpcSpec(Spec):
    id: Annotated[str, id_of("vpc", "VPC")]
    """A VPC with DNS support and DNS hostnames."""
    subnets: dict[ZoneId, ExistingSubnetSpec]
    """The subnet for nodes in each zone."""


class NetworkSpec(Spec):
    cidr: Ipv4Cidr | None = None
    """The VPC's range, from /16 to /20. Left out, a /16 inside 10.0.0.0/8 that follows from the
    cluster's name and region. Required with `existing`."""
    nat: Literal["single", "perZone"] = "single"
    """One NAT gateway in the first zone, or one in each, so that no zone depends on another."""
    keep_clear_of: list[Ipv4Cidr] = Field(default_factory=list)
    """Ranges of networks that the cluster will be peered with."""
    existing: ExistingVpcSpec | None = None
    """Your own VPC, instead of a new one."""

    def problems(self) -> Iterator[Problem]:
        if self.existing:
            yield from self._existing_problems(self.existing)
        elif self.cidr and not _LARGEST <= prefix_length(self.cidr) <= _SMALLEST:
            yield Problem(
                ("cidr",),
                f"{self.cidr} is too large or too small for a VPC with rayfleet's subnets.",
                f"Use a prefix from /{_LARGEST}, the largest that AWS allows, to /{_SMALLEST}.",
            )

    def _existing_problems(self, vpc: ExistingVpcSpec) -> Iterator[Problem]:
        if "nat" in self.model_fields_set:
            yield Problem(("nat",), "rayfleet adds no NAT to an existing VPC.", "Remove it.")
        if self.cidr is None:
            yield Problem(("cidr",), "The existing VPC's range is not known.", "Give it here.")
        subnets = sorted(vpc.subnets.items())
        for (zone, subnet), (other_zone, other) in combinations(subnets, 2):
            if subnet.id == other.id or overlap(subnet.cidr, other.cidr):
                yield Problem(
                    ("existing", "subnets", other_zone),
                    f"{other.id} ({other.cidr}) overlaps {subnet.id} ({subnet.cidr}) of {zone}.",
                    "Give each zone its own subnet, with the range that it really has.",
                )
        for zone, subnet in subnets:
            if ipaddress.IPv4Network(subnet.cidr).prefixlen > 28:
                yield Problem(
                    ("existing", "subnets", zone, "cidr"),
                    f"No AWS subnet is as small as {subnet.cidr}.",
                    "Give the range that it really has.",
                )
