"""A node group together with its launch template."""

import base64
import re
from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.model.aws.links import known, target
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.render.aws.node_group_terms import TAINT_EFFECTS
from rayfleet.render.bundle import Taint
from rayfleet.spec.instance_types import InstanceType, instance_type, is_known_type
from rayfleet.spec.quantity import GPU

_DEFAULT_TYPE = "t3.medium"
_DEFAULT_DISK_GIB = 20
_EFFECTS = {theirs: ours for ours, theirs in TAINT_EFFECTS.items()}
_RAID = re.compile(
    rb"""strategy["']?\s*:\s*["']?RAID|--local-disks[ =]raid|setup-local-disks raid"""
)


@dataclass(frozen=True)
class NodeGroup:
    body: Field
    template: Field
    """Absent when the group has none, or names one that is not in the scope."""
    scope: Scope

    @property
    def template_is_hidden(self) -> bool:
        return bool(self.body["launchTemplate"]) and not self.template

    @property
    def type_names(self) -> list[str]:
        listed = [*self.body["instanceTypes"]] or [self.template["instanceType"]]
        names = [name for item in listed if (name := item.text())]
        return names or ([] if self.template_is_hidden else [_DEFAULT_TYPE])

    @property
    def types_field(self) -> Field:
        return self.body["instanceTypes"] or self.body["launchTemplate"] or self.body

    @property
    def machines(self) -> list[InstanceType]:
        """Its instance types, less those that the packaged table lacks."""
        return [instance_type(name) for name in self.type_names if is_known_type(name)]

    def size(self, which: str) -> int | None:
        return self.body["scalingConfig"][f"{which}Size"].integer()

    @property
    def is_spot(self) -> bool:
        return self.body["capacityType"].text() == "SPOT"

    @property
    def has_amd64_gpus(self) -> bool:
        if machines := self.machines:
            return any((m.accelerator_resource, m.architecture) == (GPU, "amd64") for m in machines)
        return (self.body["amiType"].text() or "").endswith(("x86_64_NVIDIA", "x86_64_GPU"))

    @property
    def taints(self) -> tuple[Taint, ...]:
        """In Kubernetes's spelling."""
        return tuple(
            Taint(t["key"].text() or "", t["value"].text() or "", _EFFECTS[effect])
            for t in self.body["taints"]
            if (effect := t["effect"].text()) in _EFFECTS
        )

    @property
    def subnets(self) -> list[Subject]:
        found = (target(self.scope, item, types.SUBNET) for item in known(self.body["subnetIds"]))
        return [subnet for subnet in found if subnet]

    @property
    def zones(self) -> list[str]:
        return sorted({zone for subnet in self.subnets if (zone := zone_of(subnet))})

    @property
    def efa_interfaces(self) -> list[Field]:
        interfaces = self.template["networkInterfaces"]
        return [one for one in interfaces if one["interfaceType"].text() in ("efa", "efa-only")]

    @property
    def reservation(self) -> Field:
        named = self.template["capacityReservationSpecification"]["capacityReservationTarget"]
        return named["capacityReservationId"]

    @property
    def uses_raid(self) -> bool:
        try:
            return bool(_RAID.search(base64.b64decode(self.template["userData"].text() or "")))
        except ValueError:
            return False

    @property
    def disk_gib(self) -> int | None:
        """The size of the largest disk, since Bottlerocket keeps images on its second one."""
        if self.template_is_hidden or self.template["imageId"]:
            return None
        sizes = [one["ebs"]["volumeSize"].integer() for one in self.template["blockDeviceMappings"]]
        return max(
            filter(None, [*sizes, self.body["diskSize"].integer()]), default=_DEFAULT_DISK_GIB
        )


def node_group(subject: Subject, scope: Scope) -> NodeGroup:
    named = subject.body["launchTemplate"]
    template = target(scope, named["id"] or named["name"], types.LAUNCH_TEMPLATE)
    return NodeGroup(subject.body, template.body if template else Field(None), scope)


def zone_of(subnet: Subject) -> str | None:
    body = subnet.body
    return known(body["availabilityZoneId"]).text() or known(body["availabilityZone"]).text()


def zones_differ(zones: list[str]) -> bool:
    """Whether there are surely several zones. A zone id and a zone name may be the same zone."""
    ids = sum("-az" in zone for zone in zones)
    return max(ids, len(zones) - ids) > 1
