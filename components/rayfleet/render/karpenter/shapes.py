"""A NodePool as capacity: one shape for each instance type, under limits that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import inf

from rayfleet.render.allocatable import DISK, HUGEPAGES, Allocatable, allocatable
from rayfleet.render.bundle import Hardware, NodeShape
from rayfleet.spec.aws.karpenter_pool import NODES, counted_capacity
from rayfleet.spec.instance_types import InstanceType, instance_type, is_known_type
from rayfleet.spec.karpenter_types import has_part_of_a_gpu, type_labels
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.quantity import GPU
from rayfleet.spec.resources import exact

UNLIMITED_NODES = 5000
"""The most nodes that Kubernetes supports, which stands for a NodePool without limits."""


def capacity_types(pool: NodePoolSpec) -> tuple[str, ...]:
    """In the order in which Karpenter tries them."""
    reserved = bool(pool.reservation or pool.capacity_block)
    fallback = pool.karpenter and pool.karpenter.on_demand_fallback
    on_demand = (pool.spot or not reserved) if fallback is None else fallback
    wanted = {"reserved": reserved, "spot": pool.spot, "on-demand": on_demand}
    return tuple(name for name, is_wanted in wanted.items() if is_wanted)


def pool_limits(pool: NodePoolSpec) -> dict[str, Fraction]:
    """Karpenter counts `nodes` only between its rounds of scheduling, so one round can overrun it.
    It counts resources within a round, so the ceiling is stated in those as well."""
    assert pool.karpenter
    limits, stated = {NODES: Fraction(pool.max)}, exact(pool.karpenter.limits)
    each = list(map(counted_capacity, pool.machines))
    for resource in sorted({*each[0]} - {NODES, "memory"}):
        limits[resource] = pool.max * max(one[resource] for one in each)
    return limits | {key: min(amount, limits.get(key, amount)) for key, amount in stated.items()}


def type_allocatable(machine: InstanceType, hardware: Hardware) -> Allocatable:
    if hardware.efa and not machine.first_efa_card:
        # The EFA device of card 0 takes the place of an interface with addresses.
        lost = machine.addresses_per_interface - 1
        machine = replace(machine, max_pods=max(machine.max_pods - lost, 2))
    local_bytes = machine.local_nvme_gb * 10**9 if hardware.raid else 0
    efa = hardware.efa and machine.efa_interfaces > 0
    figures = allocatable([machine], efa=efa, disk_bytes=local_bytes or hardware.root_disk_bytes)
    # Karpenter does not know of huge pages, and launches nothing for a pod that asks for them.
    planned = {key: amount for key, amount in figures.cautious.items() if key != HUGEPAGES}
    if has_part_of_a_gpu(machine):
        del planned[GPU]
    planned["pods"] = Fraction(machine.max_pods)
    # It launches no node for a pod above its own estimate of memory, which is the cautious one.
    at_most = {key: amount for key, amount in figures.at_most.items() if key == DISK}
    if efa:
        at_most["memory"] = planned["memory"] + figures.cautious[HUGEPAGES]
    return Allocatable(planned, at_most)


def type_shape(base: NodeShape, machine: InstanceType, hardware: Hardware) -> NodeShape:
    """`base`, as nodes of one type. Its `max_count` is what the limits allow of that type alone."""
    figures, counted = type_allocatable(machine, hardware), counted_capacity(machine)
    counts = (limit // counted[key] for key, limit in base.limits.items() if counted.get(key))
    offered = dict(figures.cautious)
    if hardware.gpu_slices and GPU in offered:
        offered[base.gpu_resource] = offered.pop(GPU) * hardware.gpu_slices
    return replace(
        base,
        allocatable=offered,
        allocatable_at_most=figures.at_most,
        labels={**type_labels(machine), **base.labels},
        max_count=max(min([UNLIMITED_NODES, *counts]), 0),
        instance_type=machine.name,
        counted=counted,
        hardware=hardware,
    )


def of_variants(variants: Sequence[NodeShape]) -> NodeShape:
    """The pool as a whole: its largest type that the limits allow, with the labels of all."""
    usable = [one for one in variants if one.max_count] or list(variants)
    ordered = sorted(usable, key=_largest_first)
    labels: Mapping[str, str] = {
        key: value
        for key, value in ordered[0].labels.items()
        if all(one.labels.get(key) == value for one in ordered)
    }
    return replace(ordered[0], labels=labels, variants=tuple(ordered))


def compact(shape: NodeShape) -> NodeShape:
    """With names in place of its variants, of which a broad pool has a megabyte."""
    names = tuple(one.instance_type or "" for one in shape.variants)
    return (
        replace(shape, variants=(), type_names=names) if all(map(is_known_type, names)) else shape
    )


def expanded(shape: NodeShape) -> NodeShape:
    """Undoes `compact`, as far as this release knows the types."""
    base = replace(shape, type_names=())
    machines = map(instance_type, filter(is_known_type, shape.type_names))
    variants = [type_shape(base, machine, shape.hardware) for machine in machines]
    return of_variants(variants) if variants else base


def list_price(variant: NodeShape) -> float:
    """For an hour on demand. A type with no price sorts last."""
    name = variant.instance_type or ""
    return (instance_type(name).usd_per_hour if is_known_type(name) else None) or inf


def most_under_limits(
    figures: Mapping[InstanceType, Fraction], limits: Mapping[str, Fraction]
) -> Fraction | None:
    """An upper bound on the sum of a figure over a NodePool's nodes. None if there is none."""
    counted = [(counted_capacity(machine), each) for machine, each in figures.items() if each]
    bounds, alone = [], Fraction()
    for key, limit in limits.items():
        if counted and all(has.get(key) for has, _ in counted):
            bounds.append(limit * max(each / has[key] for has, each in counted))
    for has, each in counted:
        counts = [limit // has[key] for key, limit in limits.items() if has.get(key)]
        if not counts:
            return None
        alone += each * min(counts)
    return min([alone, *bounds])


def _largest_first(shape: NodeShape) -> tuple[Fraction | int, Fraction, Fraction]:
    devices = sum(amount for key, amount in shape.counted.items() if "/" in key)
    return -devices, -shape.counted["cpu"], -shape.counted["memory"]
