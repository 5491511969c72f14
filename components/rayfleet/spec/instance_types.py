"""The packaged table of EC2 instance types."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal

from pydantic import AfterValidator

from rayfleet.spec.problems import invalid, nearest

Architecture = Literal["amd64", "arm64"]


@dataclass(frozen=True)
class InstanceType:
    name: str
    vcpus: int
    memory_mib: int
    architecture: Architecture
    max_pods: int
    accelerator_resource: str | None
    accelerator_count: int
    accelerator_model: str | None
    accelerator_memory_mib: int | None = None
    addresses_per_interface: int = 50
    efa_interfaces: int = 0
    first_efa_card: int = 0
    local_nvme_gb: int = 0
    cluster_placement: bool = True
    capacity_block: bool = True
    usd_per_hour: float | None = None
    """On demand, in us-east-1."""


def _lines(*path: str) -> list[str]:
    return files(__package__).joinpath(*path).read_text(encoding="utf-8").splitlines()


def packaged_table(*path: str) -> Iterable[dict[str, str]]:
    return csv.DictReader(line for line in _lines(*path) if not line.startswith("#"))


def table_header(*path: str) -> str:
    """The comment that gives a table's date and source."""
    return " ".join(line for line in _lines(*path) if line.startswith("#"))


@cache
def _rows() -> dict[str, dict[str, str]]:
    return {row["name"]: row for row in packaged_table("instance_types.csv")}


def types_with(accelerator_resource: str) -> list[str]:
    rows = _rows().items()
    return sorted(name for name, row in rows if row["accelerator_resource"] == accelerator_resource)


def is_known_type(name: str) -> bool:
    return name in _rows()


@cache
def instance_type(name: str) -> InstanceType:
    row = _rows()[name]
    price = row["usd_per_hour_us_east_1"]
    return InstanceType(
        name=name,
        vcpus=int(row["vcpus"]),
        memory_mib=int(row["memory_mib"]),
        architecture="arm64" if row["arch"] == "arm64" else "amd64",
        max_pods=int(row["max_pods"]),
        accelerator_resource=row["accelerator_resource"] or None,
        accelerator_count=int(row["gpu_count"] or 0) if row["accelerator_resource"] else 0,
        accelerator_model=row["gpu_model"] or None,
        accelerator_memory_mib=int(row["gpu_memory_mib"] or 0) or None,
        addresses_per_interface=int(row["ips_per_eni"]),
        efa_interfaces=int(row["max_efa_interfaces"] or 0),
        first_efa_card=int(row["first_efa_card"] or 0),
        local_nvme_gb=int(row["local_nvme_gb"] or 0),
        cluster_placement=row["cluster_placement"] == "true",
        capacity_block=row["capacity_block"] == "true",
        usd_per_hour=float(price) if price else None,
    )


@cache
def all_types() -> tuple[InstanceType, ...]:
    return tuple(map(instance_type, _rows()))


def known_type(name: str) -> str:
    if is_known_type(name):
        return name
    guess = nearest(name, _rows())
    raise invalid(
        f"Unknown instance type '{name}'.",
        (f"Did you mean '{guess}'? " if guess else "")
        + "For a type that rayfleet does not know, describe it under machine; on an existing "
        "cluster you can give cpu, memory and gpu instead.",
    )


InstanceTypeName = Annotated[str, AfterValidator(known_type)]
