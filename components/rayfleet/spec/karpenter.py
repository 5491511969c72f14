"""Karpenter: a pool's part, which makes it a NodePool, and a cluster's."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL
from rayfleet.spec.adoption import AdoptableSpec
from rayfleet.spec.aws.values import Tags
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.instance_types import (
    Architecture,
    InstanceType,
    InstanceTypeName,
    all_types,
    instance_type,
)
from rayfleet.spec.karpenter_types import (
    TYPE_LABEL_PREFIX,
    TYPE_LABELS,
    Requirement,
    allowed_types,
    families,
    family_of,
    has_part_of_a_gpu,
)
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.problems import Problem, invalid, nearest
from rayfleet.spec.resources import Resources
from rayfleet.spec.values import ObjectName, Text, matching

EC2_GROUP, EC2_NODE_CLASS = "karpenter.k8s.aws", "EC2NodeClass"

_NUMERIC = ("Gt", "Gte", "Lt", "Lte")
_UNDECIDED = (
    "accelerator-count accelerator-manufacturer accelerator-name cpu-manufacturer "
    "cpu-sustained-clock-speed-mhz ebs-bandwidth encryption-in-transit-supported hypervisor "
    "network-bandwidth tenancy"
)
REQUIREMENT_KEYS = sorted(
    {INSTANCE_TYPE_LABEL}
    | {key for key in TYPE_LABELS if key.startswith(TYPE_LABEL_PREFIX)}
    | {TYPE_LABEL_PREFIX + key for key in _UNDECIDED.split()}
)


def _known_family(name: str) -> str:
    if name in families():
        return name
    guess = "" if "." in name else nearest(name.lower(), families())
    fix = f"Did you mean '{guess}'?" if guess else "Write it like g6; types go under instanceTypes."
    raise invalid(f"Unknown instance family '{name}'.", fix)


def _type_label(key: str) -> str:
    if key in REQUIREMENT_KEYS:
        return key
    guess = nearest(key, REQUIREMENT_KEYS)
    raise invalid(
        f"'{key}' is not a label of an instance type.",
        (f"Did you mean '{guess}'? " if guess else "")
        + "For the others, use the pool's zones, spot, architecture and labels.",
    )


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


Duration = Annotated[
    str, matching(r"(\d+[smh])+|Never", "duration", "Write it like 90s, 5m or 720h, or Never.")
]
_Value = Annotated[Text, BeforeValidator(_number_as_text, str | int)]


class RequirementSpec(Spec):
    key: Annotated[str, AfterValidator(_type_label)]
    """A label of the type, such as `karpenter.k8s.aws/instance-gpu-count`."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Gte", "Lt", "Lte"] = "In"
    """How it is compared."""
    values: list[_Value] = Field(default_factory=list)
    """What it is compared with."""

    def problems(self) -> Iterator[Problem]:
        if self.operator in _NUMERIC:
            if len(self.values) != 1 or not self.values[0].isdecimal():
                yield Problem(("values",), f"{self.operator} takes one whole number.", "Give one.")
        elif self.operator.endswith("In") and not self.values:
            yield Problem(("values",), f"{self.operator} needs values.", "Give at least one.")
        elif "Exist" in self.operator and self.values:
            yield Problem(("values",), f"{self.operator} takes no values.", "Remove them.")


class NodeClassSpec(Spec):
    name: ObjectName
    """Its name."""
    kind: Annotated[str, matching(r"[A-Z]\w*", "kind", "Write it like EC2NodeClass.")] = (
        EC2_NODE_CLASS
    )
    """Its kind."""
    group: ObjectName = EC2_GROUP
    """Its API group."""


class KarpenterPoolSpec(AdoptableSpec):
    instance_types: list[InstanceTypeName] = Field(default_factory=list)
    """Types that Karpenter may launch, of any size, beside the pool's `instanceType`."""
    families: list[Annotated[str, AfterValidator(_known_family)]] = Field(default_factory=list)
    """Families, such as `g6`, of which it may launch every size."""
    requirements: list[RequirementSpec] = Field(default_factory=list, max_length=90)
    """Narrows those types by Karpenter's labels. Without any named, it narrows all of EC2's."""
    other_requirements: list[Freeform] = Field(default_factory=list)
    """Requirements on any other label, as Karpenter writes them. The checks do not read them."""
    limits: Resources = Field(default_factory=dict)
    """The most `gpu`, `cpu` or `memory` of all nodes together, where that is less than the pool's
    `max` nodes of its largest type have."""
    on_demand_fallback: bool | None = None
    """Whether it buys on demand when spot or the reservation has no room. Left out, it does with
    `spot`, and not with a reservation or Capacity Block alone."""
    consolidation: Literal["WhenEmpty", "WhenEmptyOrUnderutilized"] = "WhenEmpty"
    """Which nodes it removes. rayfleet's own Ray and Volcano pods are never moved."""
    consolidate_after: Duration = "2m"
    """How long a node stays after its last pod came or went."""
    expire_after: Duration = "Never"
    """The age at which a node takes no more pods, and goes once its workloads have ended."""
    weight: int | None = Field(default=None, ge=1, le=100)
    """Among NodePools that suit a pod, the heavier is tried first."""
    existing: bool = False
    """True stands for a NodePool that is there: the other keys then only describe it."""
    name: ObjectName | None = None
    """The NodePool's name. Left out, the pool's."""
    node_class: NodeClassSpec | None = None
    """A node class that is there. Left out, rayfleet makes an EC2NodeClass for the pool."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the NodePool."""
    node_class_patch: Freeform = Field(default_factory=dict)
    """Merged over the EC2NodeClass."""

    @property
    def conditions(self) -> list[Requirement]:
        return [Requirement(r.key, r.operator, tuple(r.values)) for r in self.requirements]

    def candidates(
        self, named: Sequence[InstanceType], architecture: Architecture | None
    ) -> list[InstanceType]:
        """The types before `requirements` narrow them. `named` are the pool's own."""
        chosen = {one.name: one for one in (*map(instance_type, self.instance_types), *named)}
        if self.families or not chosen:
            found = [one for one in all_types() if family_of(one) in self.families]
            if not self.families:
                usable = [one for one in all_types() if not has_part_of_a_gpu(one)]
                found = allowed_types(self.conditions, usable) or usable
                common = min(one.architecture for one in found)
                found = [one for one in usable if one.architecture == (architecture or common)]
            chosen = {one.name: one for one in found} | chosen
        return sorted(chosen.values(), key=_largest_first)


def _largest_first(machine: InstanceType) -> tuple[int, int, int, str]:
    return -machine.accelerator_count, -machine.vcpus, -machine.memory_mib, machine.name


class KarpenterSpec(ChartSpec):
    node_role: (
        Annotated[str, matching(r"[\w+=,.@-]{1,64}", "role name", "Give its name, not its ARN.")]
        | None
    ) = None
    """On an existing cluster: the IAM role of the nodes, for the EC2NodeClasses that rayfleet
    makes. The cluster must admit it, and its Karpenter must be allowed to pass it."""
    discovery_tags: Tags = Field(default_factory=dict, max_length=20)
    """On an existing cluster: the tags of the nodes' subnets and security groups. Left out,
    `karpenter.sh/discovery` with the name under `existing.eks`."""
