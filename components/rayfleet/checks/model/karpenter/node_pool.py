"""A NodePool with its EC2NodeClass: the instance types that it allows, and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import strings
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL, KARPENTER_CAPACITY_LABEL, ZONE_ID_LABEL
from rayfleet.render.bundle import NodeShape
from rayfleet.spec.aws.karpenter_pool import counted_capacity
from rayfleet.spec.instance_types import InstanceType, all_types, is_known_type
from rayfleet.spec.karpenter import EC2_NODE_CLASS
from rayfleet.spec.karpenter_types import (
    TYPE_LABEL_PREFIX,
    Requirement,
    allowed_types,
    families,
    has_part_of_a_gpu,
    type_labels,
)
from rayfleet.spec.quantity import GI, GPU

AUTO_MODE_PREFIX = "eks.amazonaws.com/instance-"

_ON_EC2 = ("karpenter.k8s.aws", "eks.amazonaws.com")
_KINDS_OF_TYPE = [TYPE_LABEL_PREFIX + key for key in ("category", "family", "gpu-manufacturer")]
_DEFAULT_DISK = 20 * GI


@cache
def _values(key: str) -> set[str | None]:
    return {type_labels(machine).get(key) for machine in all_types()}


def requirements_in(items: Field) -> list[Requirement]:
    """EKS Auto Mode has Karpenter's labels under a domain of its own."""
    return [
        Requirement(
            (item["key"].text() or "").replace(AUTO_MODE_PREFIX, TYPE_LABEL_PREFIX),
            item["operator"].text() or "",
            tuple(strings(item["values"])),
        )
        for item in items
    ]


@dataclass(frozen=True)
class NodeClass:
    spec: Field

    @property
    def image_family(self) -> str:
        aliases = (term["alias"].text() for term in self.spec["amiSelectorTerms"])
        named = self.spec["amiFamily"].text() or next(filter(None, aliases), "")
        return named.partition("@")[0].lower()

    @property
    def uses_raid(self) -> bool:
        return self.spec["instanceStorePolicy"].text() == "RAID0"

    @property
    def disk_bytes(self) -> int:
        """Of the volume that holds images and `emptyDir` volumes."""
        mappings = list(self.spec["blockDeviceMappings"])
        device = "/dev/xvdb" if self.image_family == "bottlerocket" else "/dev/xvda"
        usual = mappings[-1:] if self.image_family == "custom" else []
        candidates = (
            *(one for one in mappings if one["rootVolume"].flag()),
            *usual,
            *(one for one in mappings if one["deviceName"].text() == device),
        )
        sizes = (one["ebs"]["volumeSize"].quantity() for one in candidates)
        return int(next(filter(None, sizes), _DEFAULT_DISK))

    @property
    def efa_interfaces(self) -> list[Field]:
        interfaces = self.spec["networkInterfaces"]
        return [one for one in interfaces if one["interfaceType"].text() == "efa-only"]


@dataclass(frozen=True)
class NodePool:
    subject: Subject
    node_class: NodeClass | None
    """None unless it is an EC2NodeClass in the scope."""
    described: NodeShape | None
    """The stack's pool that it is rendered from."""

    @property
    def spec(self) -> Field:
        return self.subject.body["spec"]

    @property
    def node(self) -> Field:
        return self.spec["template"]["spec"]

    @cached_property
    def labels(self) -> dict[str, str]:
        return self.spec["template"]["metadata"]["labels"].texts()

    @cached_property
    def requirements(self) -> list[Requirement]:
        """With its labels, which Karpenter takes as requirements too."""
        of_labels = (Requirement(key, "In", (value,)) for key, value in self.labels.items())
        return [*requirements_in(self.node["requirements"]), *of_labels]

    @cached_property
    def limits(self) -> dict[str, Fraction]:
        """A limit on the slices of the stack's pool is given in whole GPUs."""
        amounts = ((key, amount.quantity()) for key, amount in self.spec["limits"].entries())
        limits = {key: amount for key, amount in amounts if amount is not None}
        if self.described and (slices := self.described.hardware.gpu_slices):
            most = limits.pop(self.described.gpu_resource, None)
            limits.pop(GPU, None)
            limits |= {} if most is None else {GPU: Fraction(most // slices)}
        fixed = self.spec["replicas"].integer()
        return limits if fixed is None else {"nodes": Fraction(fixed)}

    def values_of(self, key: str) -> tuple[str, ...] | None:
        """The values that a label may have. None unless a requirement lists them."""
        of_key = [one for one in self.requirements if one.key == key]
        listed = next((one.values for one in of_key if one.operator == "In"), None)
        if listed is None and key == KARPENTER_CAPACITY_LABEL:
            listed = ("spot", "on-demand")
        if listed is None:
            return None
        return tuple(v for v in dict.fromkeys(listed) if all(one.allows(v) for one in of_key))

    @property
    def zones(self) -> tuple[str, ...]:
        return self.values_of(ZONE_ID_LABEL) or ()

    @cached_property
    def is_on_ec2(self) -> bool:
        group = self.node["nodeClassRef"]["group"].text()
        names = self.values_of(INSTANCE_TYPE_LABEL) or ()
        return group is None or group in _ON_EC2 or any(map(is_known_type, names))

    @cached_property
    def machines(self) -> Sequence[InstanceType]:
        """The types of the packaged table that its requirements allow, whatever its limits."""
        return allowed_types(self.requirements, all_types()) if self.is_on_ec2 else []

    @cached_property
    def unknown_types(self) -> list[str]:
        """The types, families and kinds of type that it names and the packaged table lacks. The
        table has every size of its families."""
        names = self.values_of(INSTANCE_TYPE_LABEL) or ()
        unknown = [name for name in names if name.partition(".")[0] not in families()]
        for key in () if names else _KINDS_OF_TYPE:
            unknown += (value for value in self.values_of(key) or () if value not in _values(key))
        return unknown

    def most_nodes(self, machine: InstanceType) -> int | None:
        """Of one type alone. None where no limit counts it."""
        counted = counted_capacity(machine)
        counts = (limit // counted[key] for key, limit in self.limits.items() if counted.get(key))
        return min(counts, default=None)

    @cached_property
    def launchable(self) -> list[InstanceType]:
        return [machine for machine in self.machines if self.most_nodes(machine) != 0]

    @cached_property
    def for_their_devices(self) -> list[InstanceType]:
        """`launchable`, less the types with part of a GPU where there are others."""
        return [one for one in self.launchable if not has_part_of_a_gpu(one)] or self.launchable


def node_pools(scope: Scope) -> dict[Subject, NodePool]:
    described = {shape.node_pool: shape for shape in scope.pools if shape.node_pool}
    return {
        subject: NodePool(subject, _node_class(subject, scope), described.get(subject.name))
        for subject in scope.of_kind(kinds.NODE_POOL)
        # One that is only read or patched says nothing of its nodes.
        if subject.body["spec"] and not subject.partial
    }


def node_pool(subject: Subject, scope: Scope) -> NodePool:
    return scope.derived(node_pools).get(subject) or NodePool(subject, None, None)


def _node_class(subject: Subject, scope: Scope) -> NodeClass | None:
    reference = subject.body["spec"]["template"]["spec"]["nodeClassRef"]
    name = reference["name"].raw
    if reference["kind"].raw not in (None, EC2_NODE_CLASS):
        return None
    found = (one for one in scope.of_kind(kinds.EC2_NODE_CLASS) if one.name == name)
    return next((NodeClass(one.body["spec"]) for one in found if not one.partial), None)


def is_forbidden(disruption: Field, reason: str) -> bool:
    """Whether a budget of no nodes holds at all times."""
    return any(
        budget["nodes"].raw in ("0", "0%")
        and not budget["schedule"]
        and (not budget["reasons"] or reason in [one.text() for one in budget["reasons"]])
        for budget in disruption["budgets"]
    )
