"""Kueue's objects one by one, for a layout that rayfleet would not derive."""

from collections.abc import Iterator

from pydantic import Field

from rayfleet.spec.adoption import AdoptableSpec
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.resources import Resources, short_name
from rayfleet.spec.values import LabelKey, Labels, ObjectName
from rayfleet.spec.volcano.queue import share_problems


class FlavorSpec(AdoptableSpec):
    node_labels: Labels = Field(default_factory=dict)
    """Kueue adds these to the node selector of what it admits in this flavor."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered ResourceFlavor."""


class FlavorQuotaSpec(Spec):
    name: ObjectName
    """The flavor."""
    deserved: Resources = Field(min_length=1)
    """The queue's share of each resource that it takes from this flavor: `nominalQuota`."""
    guarantee: Resources = Field(default_factory=dict)
    """The part of its share that is never lent."""
    capability: Resources = Field(default_factory=dict)
    """The most that it may use, with what it borrows."""

    def problems(self) -> Iterator[Problem]:
        yield from share_problems(self)
        for key in ("guarantee", "capability"):
            for resource in sorted(getattr(self, key).keys() - self.deserved.keys()):
                message = "The queue does not take this resource from this flavor."
                yield Problem((key, short_name(resource)), message, "Add it to deserved, if as 0.")


class ClusterQueueSpec(AdoptableSpec):
    cohort: ObjectName | None = None
    """The cohort in which it lends and borrows."""
    flavors: list[FlavorQuotaSpec] = Field(default_factory=list)
    """Its quotas, in the order in which Kueue tries the flavors."""
    resource_order: list[LabelKey] = Field(default_factory=list)
    """The order of its resources, where that is not by name. `rayfleet import` writes it."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered ClusterQueue."""
