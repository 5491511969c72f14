"""Zones and address ranges."""

import math
from collections import defaultdict
from collections.abc import Iterator
from ipaddress import IPv4Network
from itertools import pairwise

from rayfleet.checks import kinds
from rayfleet.checks.faults import karpenter
from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.model.aws.links import (
    address_range,
    control_plane_subnets,
    referrers,
    target,
)
from rayfleet.checks.model.aws.node_groups import node_group, zone_of
from rayfleet.checks.model.karpenter.node_pool import node_pool
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.allocatable import addresses_held
from rayfleet.render.aws import types
from rayfleet.render.aws.layout import usable_addresses
from rayfleet.render.aws.types import PEERING
from rayfleet.spec.aws.values import is_service_range
from rayfleet.spec.aws.zones import REFUSED_BY_EKS, other_zones_offering

_CROWDED = 0.8


@rule("aws/cluster-in-one-zone", types.CLUSTER, needs_others=True)
def cluster_in_one_zone(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An EKS cluster needs subnets in two zones or more.

    EKS refuses to create it otherwise, and its set of zones can never change.
    """
    subnets = control_plane_subnets(subject, scope)
    zones = {subnet and zone_of(subnet) for subnet in subnets}
    if len(subnets) == 1 or (len(zones) == 1 and None not in zones):
        yield error(
            subject.body["vpcConfig"]["subnetIds"],
            "The subnets are all in one availability zone, and EKS needs at least two.",
            "Add a subnet in another zone.",
        )


@rule("aws/refused-zone", types.CLUSTER, needs_others=True)
def refused_zone(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster's subnets must avoid the zones use1-az3, usw1-az2 and cac1-az3.

    EKS has no control plane there, and fails with UnsupportedAvailabilityZoneException.
    """
    for subnet in filter(None, control_plane_subnets(subject, scope)):
        if (zone := zone_of(subnet)) in REFUSED_BY_EKS:
            yield error(
                subject.body["vpcConfig"]["subnetIds"],
                f"Subnet {subnet.name} is in {zone}, where EKS does not run.",
                "Use a subnet in another zone.",
            )


@rule("aws/invalid-service-range", types.CLUSTER)
def invalid_service_range(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster's service range must be a private /12 to /24.

    EKS refuses any other.
    """
    field = subject.body["kubernetesNetworkConfig"]["serviceIpv4Cidr"]
    cidr = address_range(field)
    if field.text() and not (cidr and is_service_range(str(cidr))):
        yield error(
            field,
            f"EKS refuses the service CIDR {field.text()}.",
            "Use a /12 to /24 inside 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16.",
        )


@rule("aws/overlapping-ranges", types.CLUSTER, types.VPC, PEERING, needs_others=True)
def overlapping_ranges(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Subnets, peered VPCs and a cluster's service range must not overlap.

    AWS refuses overlapping subnets and peerings. Addresses inside the service range never leave
    the node, so a VPC that overlaps it is out of the pods' reach.
    """
    if subject.kind == types.CLUSTER:
        field = subject.body["kubernetesNetworkConfig"]["serviceIpv4Cidr"]
        services = ("the service CIDR", address_range(field))
        pairs = [(services, _range_of(vpc)) for vpc in _reachable_vpcs(subject, scope)]
    elif subject.kind == PEERING:
        field = subject.body["peerVpcId"]
        own, peer = (target(scope, subject.body[key], types.VPC) for key in ("vpcId", "peerVpcId"))
        pairs = [(_range_of(own), _range_of(peer))] if own and peer else []
    else:
        field = subject.body
        subnets = map(_range_of, referrers(scope, subject, types.SUBNET, "vpcId"))
        # Sorted, a range that overlaps any later one overlaps the next.
        ordered = sorted((cidr, name) for name, cidr in subnets if cidr)
        pairs = [(a[::-1], b[::-1]) for a, b in pairwise(ordered)]
    for (name, cidr), (other_name, other) in pairs:
        if cidr and other and cidr.overlaps(other):
            yield error(
                field,
                f"{cidr} of {name} overlaps {other} of {other_name}.",
                "Give one of them another range.",
            )


def _range_of(subject: Subject) -> tuple[str, IPv4Network | None]:
    return str(subject), address_range(subject.body["cidrBlock"])


def _reachable_vpcs(cluster: Subject, scope: Scope) -> list[Subject]:
    subnets = filter(None, control_plane_subnets(cluster, scope))
    own = next(filter(None, (target(scope, s.body["vpcId"], types.VPC) for s in subnets)), None)
    if own is None:
        return []
    peers = [
        target(scope, peering.body[far], types.VPC)
        for near, far in (("vpcId", "peerVpcId"), ("peerVpcId", "vpcId"))
        for peering in referrers(scope, own, PEERING, near)
    ]
    return [own, *filter(None, peers)]


@rule("aws/subnet-too-small", types.SUBNET, needs_others=True)
def subnet_too_small(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A subnet must hold the addresses that its node groups take at their maximum size.

    Every pod takes one, and the CNI keeps a whole spare interface: an idle p5.48xlarge holds 100.
    Above 80% it warns. With WARM_IP_TARGET or custom networking nodes hold fewer, so it only warns.
    """
    cidr = address_range(subject.body["cidrBlock"])
    shares = scope.derived(_shares).get(subject)
    if not cidr or not shares:
        return
    needed, usable = sum(nodes * each for _, nodes, each in shares), usable_addresses(str(cidr))
    if needed > _CROWDED * usable:
        terms = " + ".join(f"{nodes} x {each} ({name})" for name, nodes, each in shares)
        fault = error if needed > usable and not scope.derived(_cni_is_tuned) else warning
        yield fault(
            subject.body["cidrBlock"],
            f"At their maximum, nodes hold {terms} = {needed} addresses, and {cidr} has {usable}.",
            "Use a larger subnet, or lower maxSize.",
        )


def _shares(scope: Scope) -> dict[Subject, list[tuple[str, int, int]]]:
    shares = defaultdict(list)
    for subject in scope.of_kind(types.NODE_GROUP):
        group = node_group(subject, scope)
        try:
            each = max(map(addresses_held, group.machines), default=0)
            nodes = math.ceil((group.size("max") or 0) / (len([*group.body["subnetIds"]]) or 1))
        except UnknownValueError:
            continue
        for subnet in group.subnets if each and nodes else ():
            shares[subnet].append((subject.name, nodes, each))
    return shares


def _cni_is_tuned(scope: Scope) -> bool:
    settings = (str(addon.body["configurationValues"].raw) for addon in scope.of_kind(types.ADDON))
    return any("WARM_IP_TARGET" in text or "CUSTOM_NETWORK_CFG" in text for text in settings)


@rule("aws/type-not-offered", types.NODE_GROUP, kinds.NODE_POOL, needs_others=True)
def type_not_offered(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group's accelerated instance types should be offered in its zones.

    Otherwise the group is created at size zero and fails at its first scale-up. The packaged list
    of offerings has a date, and an offering promises no capacity.
    """
    if subject.kind == kinds.NODE_POOL:
        yield from karpenter.type_not_offered(node_pool(subject, scope))
        return
    group = node_group(subject, scope)
    for name in group.type_names:
        for zone in group.zones:
            if (better := other_zones_offering(zone, name)) is not None:
                yield warning(
                    group.types_field,
                    f"{name} is not offered in {zone}.",
                    f"Use one of: {', '.join(better)}."
                    if better
                    else "Use another type or region.",
                )
