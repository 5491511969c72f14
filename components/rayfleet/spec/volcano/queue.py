"""Queues and priority classes."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from rayfleet.spec.adoption import AdoptableSpec
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import parse_quantity
from rayfleet.spec.references import ParentQueueName
from rayfleet.spec.resources import Resources, short_name
from rayfleet.spec.values import Count


def share_problems(queue: Spec) -> Iterator[Problem]:
    for smaller, larger in (
        ("guarantee", "deserved"),
        ("deserved", "capability"),
        ("guarantee", "capability"),
    ):
        limits = getattr(queue, larger)
        for resource, amount in getattr(queue, smaller).items():
            if resource in limits and parse_quantity(amount) > parse_quantity(limits[resource]):
                yield Problem(
                    (smaller, short_name(resource)),
                    f"{smaller} {amount} is above {larger} {limits[resource]}.",
                    "Keep guarantee <= deserved <= capability.",
                )


class QueueSpec(AdoptableSpec):
    weight: Annotated[int, Field(ge=1, le=65535)] = 1
    """Its share relative to other queues. Not for stacks that use `deserved` or `parent`."""
    guarantee: Resources = Field(default_factory=dict)
    """What is never reclaimed from it. It is also held while the queue is idle, except in a tree
    (any queue has a `parent`), where that takes an ancestor with a `capability`."""
    deserved: Resources = Field(default_factory=dict)
    """Its share in absolute amounts: lent while idle, and taken back by eviction. What it leaves
    out is filled from `guarantee`."""
    capability: Resources = Field(default_factory=dict)
    """The most that it may use. A resource that is left out has no limit."""
    priority: Count = 0
    """Queues with a higher priority are served first."""
    reclaimable: bool = True
    """False keeps its pods from eviction when it is above its share."""
    parent: ParentQueueName = "root"
    """The queue whose share it divides. Workloads go only in queues without children."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered Queue."""

    @property
    def has_absolute_share(self) -> bool:
        return bool(self.deserved) or self.parent != "root"

    def problems(self) -> Iterator[Problem]:
        yield from self.ignored_amounts()
        yield from share_problems(self)

    def ignored_amounts(self) -> Iterator[Problem]:
        for key in ("guarantee", "deserved", "capability"):
            if "pods" in getattr(self, key):
                message = "Volcano does not count a queue's pods."
                yield Problem((key, "pods"), message, "Remove it, or use a ResourceQuota.")
        for resource in ("cpu", "memory"):
            if resource in self.capability and not parse_quantity(self.capability[resource]):
                yield Problem(
                    ("capability", resource),
                    f"Volcano reads a capability of 0 {resource} as no limit.",
                    "Give the smallest amount that it may use, or leave it out.",
                )


class PriorityClassSpec(AdoptableSpec):
    value: Annotated[int, Field(ge=-(2**31), le=1_000_000_000)]
    """Higher goes first. Below -10, Cluster Autoscaler adds no node for it."""
    preempts: bool = True
    """False makes its pods wait instead of evicting others."""
    description: str = ""
    """When to use it."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered PriorityClass."""
