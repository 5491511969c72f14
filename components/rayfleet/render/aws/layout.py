"""The address ranges of a VPC and its subnets.

Each follows from a cluster's name or a zone id alone, so adding a zone or a cluster moves none.
"""

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from rayfleet.render.aws.resources import digest
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.aws.values import overlap

RESERVED_IN_EACH_SUBNET = 5

EKS_SERVICE_RANGES = ("172.20.0.0/16", "10.100.0.0/16")
"""EKS picks one of these for a cluster that names none."""
_SERVICE_RANGES = (*EKS_SERVICE_RANGES, "192.168.0.0/16")
# Clear of the low numbers that people choose, and of the usual service ranges in 10.96.0.0/12.
_DEFAULT_SECOND_OCTETS = range(112, 240)


@dataclass(frozen=True)
class ZoneRanges:
    private: str
    public: str
    control_plane: str


def zone_ranges(vpc_cidr: str, zone: str) -> ZoneRanges:
    """Zones az1 to az7 each own an eighth of the VPC. The last eighth holds the small subnets."""
    slot = int(zone[-1]) - 1
    eighths = list(ipaddress.IPv4Network(vpc_cidr).subnets(prefixlen_diff=3))
    public_half, control_half = eighths[-1].subnets()
    public = list(public_half.subnets(prefixlen_diff=3))
    control_plane = list(islice(control_half.subnets(new_prefix=28), len(eighths)))
    return ZoneRanges(str(eighths[slot]), str(public[slot]), str(control_plane[slot]))


def vpc_range(name: str, spec: EksSpec) -> str:
    octets = _DEFAULT_SECOND_OCTETS
    choice = int(digest(f"{spec.region}/{spec.name or name}"), 16) % len(octets)
    return spec.network.cidr or f"10.{octets[choice]}.0.0/16"


def service_range(name: str, spec: EksSpec) -> str:
    """Only the VPC decides the default: a later peer must not replace the cluster."""
    free: Iterator[str] = (r for r in _SERVICE_RANGES if not overlap(r, vpc_range(name, spec)))
    return spec.service_cidr or next(free, _SERVICE_RANGES[0])


def node_range(name: str, spec: EksSpec, zone: str) -> str:
    if vpc := spec.network.existing:
        return vpc.subnets[zone].cidr
    return zone_ranges(vpc_range(name, spec), zone).private


def usable_addresses(cidr: str) -> int:
    return ipaddress.IPv4Network(cidr).num_addresses - RESERVED_IN_EACH_SUBNET
