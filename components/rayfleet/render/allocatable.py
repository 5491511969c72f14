"""Allocatable resources of a node that runs EKS's Amazon Linux 2023 image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.quantity import GI, MI

EFA = "vpc.amazonaws.com/efa"
HUGEPAGES = "hugepages-2Mi"
DISK = "ephemeral-storage"

_EVICTION_THRESHOLD_MIB = 100
# What the kernel sees, and what a file system leaves, have no exact formula. These are cautious.
_VISIBLE_MEMORY = Fraction(925, 1000)
_USABLE_DISK = Fraction(98, 100)


@dataclass(frozen=True)
class Allocatable:
    cautious: dict[str, Fraction]
    at_most: dict[str, Fraction]
    """An upper bound for each resource that `cautious` only estimates."""


def allocatable(
    machines: Sequence[InstanceType], *, efa: bool = False, disk_bytes: int | None = None
) -> Allocatable:
    """The allocatable resources that every one of `machines` has."""
    each = [_of_one(machine, efa, disk_bytes) for machine in machines]
    first = each[0]
    return Allocatable(
        {key: min(one.cautious.get(key, Fraction()) for one in each) for key in first.cautious},
        {key: max(one.at_most[key] for one in each) for key in first.at_most},
    )


def _of_one(machine: InstanceType, efa: bool, disk_bytes: int | None) -> Allocatable:
    nominal = machine.memory_mib - (64 if machine.architecture == "arm64" else 0)
    hugepages = efa_hugepages_mib(machine) if efa else 0
    reserve = kubelet_reserve(machine)
    reserved = reserve["memory"] / MI + _EVICTION_THRESHOLD_MIB + hugepages
    cautious = {
        "cpu": machine.vcpus - reserve["cpu"],
        "memory": _mebibytes(_VISIBLE_MEMORY * nominal - reserved),
        "pods": Fraction(min(machine.max_pods, 110 if machine.vcpus < 30 else 250)),
    }
    at_most = {"memory": _mebibytes(machine.memory_mib - reserved)}
    if machine.accelerator_resource:
        cautious[machine.accelerator_resource] = Fraction(machine.accelerator_count)
    if efa:
        cautious |= {EFA: Fraction(machine.efa_interfaces), HUGEPAGES: _mebibytes(hugepages)}
    if disk_bytes:
        cautious[DISK] = _disk_less_reserved(_USABLE_DISK * disk_bytes)
        at_most[DISK] = _disk_less_reserved(disk_bytes)
    return Allocatable(cautious, at_most)


def kubelet_reserve(machine: InstanceType) -> dict[str, Fraction]:
    """The default of `kubeReserved`."""
    cores = Fraction(_reserved_millicores(machine.vcpus), 1000)
    return {"cpu": cores, "memory": _mebibytes(11 * machine.max_pods + 255)}


def efa_hugepages_mib(machine: InstanceType) -> int:
    """What the EFA installer reserves at boot: two endpoints of 110 MiB a vCPU, and one page."""
    return 2 * 110 * machine.vcpus + 2


def _reserved_millicores(vcpus: int) -> int:
    return sum((60, 10, 5, 5)[:vcpus]) + 5 * max(vcpus - 4, 0) // 2


def _disk_less_reserved(size: Fraction | int) -> Fraction:
    return _mebibytes((Fraction(9, 10) * size - GI) / MI)


def _mebibytes(count: Fraction | int) -> Fraction:
    return Fraction(max(math.floor(count), 0) * MI)


def addresses_held(machine: InstanceType) -> int:
    """The fewest subnet addresses that a busy node holds.

    The VPC CNI allocates whole interfaces: enough for one pod per accelerator, and a spare.
    """
    for_pods = machine.addresses_per_interface - 1
    interfaces = max((machine.max_pods - 2) // for_pods, 1)
    in_use = math.ceil(max(machine.accelerator_count, 1) / for_pods)
    return min(interfaces, in_use + 1) * machine.addresses_per_interface
