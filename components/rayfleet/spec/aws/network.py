"""Specs for a cluster's VPC: one that rayfleet creates, or an existing one."""

import ipaddress
from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.aws.values import Ipv4Cidr, id_of, overlap, prefix_length
from rayfleet.spec.aws.zones import Region, ZoneId
from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import Name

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


class PeerSpec(Spec):
    vpc_id: Annotated[str, id_of("vpc", "VPC")]
    """An existing VPC of the same account."""
    cidr: Ipv4Cidr
    """Its range, or the part of it that the cluster is to reach."""
    route_table_ids: list[Annotated[str, id_of("rtb", "route table")]] = Field(min_length=1)
    """Its route tables that get a route to the cluster's VPC."""
    region: Region | None = None
    """Its region. Left out, the cluster's."""


class NetworkSpec(Spec):
    cidr: Ipv4Cidr | None = None
    """The VPC's range, from /16 to /20. Left out, a /16 inside 10.0.0.0/8 that follows from the
    cluster's name and region. Required with `existing`."""
    nat: Literal["single", "perZone"] = "single"
    """One NAT gateway in the first zone, or one in each, so that no zone depends on another."""
    keep_clear_of: list[Ipv4Cidr] = Field(default_factory=list)
    """Ranges of networks that the cluster will be peered with."""
    peers: dict[Name, PeerSpec] = Field(default_factory=dict)
    """VPCs that rayfleet peers the new one with, such as the one where Pulumi runs. The routes are
    there before the first call to Kubernetes, and stay until the last."""
    existing: ExistingVpcSpec | None = None
    """Your own VPC, instead of a new one."""

    def problems(self) -> Iterator[Problem]:
        for (name, peer), (other_name, other) in combinations(sorted(self.peers.items()), 2):
            if peer.vpc_id == other.vpc_id or overlap(peer.cidr, other.cidr):
                yield Problem(
                    ("peers", other_name),
                    f"{other.vpc_id} ({other.cidr}) overlaps peer {name} ({peer.cidr}).",
                    "List each VPC once, with a range of its own.",
                )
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
        if self.peers:
            message = "rayfleet adds no routes to an existing VPC."
            yield Problem(("peers",), message, "Peer it yourself, and use keepClearOf.")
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
