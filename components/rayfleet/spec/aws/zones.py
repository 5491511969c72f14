"""Regions and zones. Zones go by id, such as use1-az2, which means the same in every account."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated

from rayfleet.spec.instance_types import packaged_table
from rayfleet.spec.problems import Problem, choices
from rayfleet.spec.values import matching

REFUSED_BY_EKS = frozenset({"use1-az3", "usw1-az2", "cac1-az3"})

Region = Annotated[
    str, matching(r"[a-z]{2,4}(-[a-z]+){1,2}-\d", "region", "Write it like us-east-1.")
]
ZoneId = Annotated[
    str,
    matching(
        r"[a-z]+\d-az[1-7]",
        "zone id",
        "Write it like use1-az2: names such as us-east-1a differ from account to account. "
        "`aws ec2 describe-availability-zones` lists both.",
    ),
]


@cache
def _offerings() -> dict[str, dict[str, frozenset[str]]]:
    regions: dict[str, dict[str, frozenset[str]]] = defaultdict(dict)
    for row in packaged_table("aws/zones.csv"):
        regions[row["region"]][row["zone"]] = frozenset(row["accelerated_types"].split())
    return dict(regions)


def known_regions() -> list[str]:
    return sorted(_offerings())


def usable_zones(region: str) -> list[str]:
    """The region's zone ids in which EKS runs. Empty for a region that the table lacks."""
    return sorted(_offerings().get(region, {}).keys() - REFUSED_BY_EKS)


@cache
def other_zones_offering(zone: str, accelerated_type: str) -> list[str] | None:
    """Other zones of the region that offer an instance type which `zone` lacks. None when `zone`
    offers it, or when the table cannot tell."""
    regions = _offerings().values()
    region = next((zones for zones in regions if zone in zones), None)
    listed = any(accelerated_type in types for zones in regions for types in zones.values())
    if region is None or not listed or accelerated_type in region[zone]:
        return None
    return sorted(
        z for z, types in region.items() if accelerated_type in types and z not in REFUSED_BY_EKS
    )


def partition_of(region: str) -> str:
    return {"cn-": "aws-cn"}.get(region[:3], "aws-us-gov" if "-gov-" in region else "aws")


def zone_problems(region: str, zones: Sequence[str]) -> Iterator[Problem]:
    usable = usable_zones(region)
    # By prefix, so that a zone which is newer than the table passes.
    prefix = (usable or zones or [""])[0].partition("-")[0]
    fix = f"Allowed: {', '.join(usable)}." if usable else f"Use zones of {region}."
    for index, zone in enumerate(zones):
        if zone in REFUSED_BY_EKS:
            yield Problem((), f"EKS does not run in zone {zone}.", fix)
        elif zone.partition("-")[0] != prefix:
            yield Problem((), f"Zone {zone} is not in {region}.", fix)
        elif zone in zones[:index]:
            yield Problem((), f"Zone {zone} is listed twice.", "Keep one.")
    if len(zones) < 2:
        yield Problem((), f"EKS needs subnets in 2 zones or more, not {len(zones)}.", fix)


def unknown_region(region: str) -> Problem:
    return Problem(
        ("region",),
        f"The zones of region '{region}' are not known.",
        f"{choices(region, known_regions())} For another region, list its zone ids under zones.",
    )
