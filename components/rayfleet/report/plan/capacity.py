"""The capacity of node pools: nodes, GPUs and allocatable resources."""

from collections.abc import Sequence
from dataclasses import dataclass

from rayfleet.checks.model.amounts import from_exact
from rayfleet.render.bundle import StackBundle
from rayfleet.report.plan.pools import PlannedPool, Purchase, planned_pools
from rayfleet.report.plan.span import Span, span_sum
from rayfleet.spec.stack import StackSpec


@dataclass(frozen=True)
class Capacity:
    nodes: Span
    gpus: Span
    """Physical GPUs. What pods can request, slices included, is in `allocatable`."""
    allocatable: dict[str, Span]
    """By resource, in thousandths. The low estimate, before DaemonSets."""


@dataclass(frozen=True)
class PoolCapacity(Capacity):
    cluster: str
    pool: str
    instance_types: tuple[str, ...]
    purchase: Purchase


def stack_capacity(stack: StackSpec, bundle: StackBundle) -> list[PoolCapacity]:
    return [_capacity(pool) for pool in planned_pools(stack, bundle)]


def combined(parts: Sequence[Capacity]) -> Capacity:
    resources = sorted({resource for part in parts for resource in part.allocatable})
    return Capacity(
        span_sum(part.nodes for part in parts),
        span_sum(part.gpus for part in parts),
        {
            resource: span_sum(p.allocatable[resource] for p in parts if resource in p.allocatable)
            for resource in resources
        },
    )


def _capacity(pool: PlannedPool) -> PoolCapacity:
    nodes, each = pool.nodes, from_exact(pool.shape.allocatable)
    gpus = nodes.times(pool.spec.physical_gpus)
    allocatable = {resource: nodes.times(amount) for resource, amount in sorted(each.items())}
    if pool.shape.variants:
        most = from_exact({resource: pool.shape.ceiling(resource) for resource in each})
        slices = pool.shape.hardware.gpu_slices or 1
        gpus = gpus._replace(max=pool.shape.ceiling(pool.shape.gpu_resource) // slices)
        allocatable = {key: span._replace(max=most[key]) for key, span in allocatable.items()}
    return PoolCapacity(
        nodes,
        gpus,
        allocatable,
        pool.cluster,
        pool.name,
        tuple(pool.type_names),
        pool.purchase,
    )
