"""Validation of address ranges: overlaps, and subnets that the pools would outgrow."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations

from rayfleet.render.allocatable import addresses_held
from rayfleet.render.aws.layout import node_range, service_range, usable_addresses, vpc_range
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.aws.node_group import pool_zones
from rayfleet.spec.aws.values import overlap
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import Problem


def address_problems(clusters: Mapping[str, ClusterSpec]) -> Iterator[Problem]:
    ours = {name: cluster.eks for name, cluster in sorted(clusters.items()) if cluster.eks}
    for name, spec in ours.items():
        found = [
            *range_problems(name, spec),
            *_size_problems(name, spec, clusters[name].node_pools),
        ]
        found += _peer_problems(name, ours)
        yield from (problem.under("clusters", name, "eks") for problem in found)
    for first, second in combinations(ours.items(), 2):
        yield from (p.under("clusters", second[0], "eks") for p in _pair_problems(*first, *second))


def range_problems(name: str, spec: EksSpec) -> Iterator[Problem]:
    vpc, services = vpc_range(name, spec), service_range(name, spec)
    existing = spec.network.existing
    subnets = sorted(subnet.cidr for subnet in existing.subnets.values()) if existing else []
    if clash := next((cidr for cidr in (vpc, *subnets) if overlap(cidr, services)), None):
        yield Problem(
            ("serviceCidr",),
            f"The service range {services} overlaps the VPC's {clash}.",
            "Set serviceCidr to a private range outside the VPC.",
        )
    peered = sorted(peer.cidr for peer in spec.network.peers.values())
    for peer in (*spec.network.keep_clear_of, *peered):
        for path, own in ((("network", "cidr"), vpc), (("serviceCidr",), services)):
            if overlap(own, peer):
                yield Problem(
                    path,
                    f"{own} overlaps {peer}, which the cluster is to keep clear of.",
                    f"Set {'.'.join(path)} to another range.",
                )


def _peer_problems(name: str, clusters: Mapping[str, EksSpec]) -> Iterator[Problem]:
    """A peer may be another cluster's existing VPC, but cannot share a range with a new one."""
    for key, peer in sorted(clusters[name].network.peers.items()):
        for other, spec in clusters.items():
            vpc = vpc_range(other, spec)
            if other != name and not spec.network.existing and overlap(peer.cidr, vpc):
                yield Problem(
                    ("network", "peers", key, "cidr"),
                    f"{peer.cidr} overlaps {vpc} of cluster {other}, so {name} could not have "
                    "routes to both.",
                    f"Set network.cidr of {other} to another range, if it is not deployed yet.",
                )


def _pair_problems(name: str, spec: EksSpec, other_name: str, other: EksSpec) -> Iterator[Problem]:
    if (spec.region, spec.name or name) == (other.region, other.name or other_name):
        yield Problem(("name",), f"Cluster {name} has the same name in EKS.", "Change one.")
    vpc, other_vpc = vpc_range(name, spec), vpc_range(other_name, other)
    # Two VPCs that are already there are their owner's business, and may be one and the same.
    if overlap(vpc, other_vpc) and not (spec.network.existing and other.network.existing):
        yield Problem(
            ("network", "cidr"),
            f"{other_vpc} overlaps {vpc} of cluster {name}, so the two could never be peered.",
            "Set network.cidr on the one that is not deployed yet.",
        )
    for own, theirs in (
        (service_range(other_name, other), vpc),
        (service_range(name, spec), other_vpc),
    ):
        if overlap(own, theirs) and vpc != other_vpc:
            yield Problem(
                ("serviceCidr",),
                f"The service range {own} overlaps the VPC {theirs}, so clusters {name} and "
                f"{other_name} could never be peered.",
                "Set serviceCidr or network.cidr on the one that is not deployed yet.",
            )


def _size_problems(
    name: str, spec: EksSpec, pools: Mapping[str, NodePoolSpec]
) -> Iterator[Problem]:
    for zone in spec.zone_ids:
        shares = {
            pool_name: (_most_in_a_zone(pool, len(zones)), max(map(addresses_held, pool.machines)))
            for pool_name, pool in sorted(pools.items())
            if zone in (zones := pool_zones(pool, spec.zone_ids))
        }
        needed = sum(nodes * each for nodes, each in shares.values())
        cidr = node_range(name, spec, zone)
        if needed > usable_addresses(cidr):
            terms = " + ".join(f"{nodes} x {each} ({key})" for key, (nodes, each) in shares.items())
            yield Problem(
                ("network", "existing", "subnets", zone)
                if spec.network.existing
                else ("network", "cidr"),
                f"At their max, the pools hold {terms} = {needed} addresses in {zone}, and its "
                f"subnet {cidr} has {usable_addresses(cidr)}.",
                "Use a larger range, lower max, or move a pool to another zone.",
            )


def _most_in_a_zone(pool: NodePoolSpec, zones: int) -> int:
    """Auto Scaling balances its zones, and Karpenter does not."""
    return pool.max if pool.karpenter else math.ceil(pool.max / zones)
