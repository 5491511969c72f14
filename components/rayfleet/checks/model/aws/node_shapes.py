"""EKS node groups as node shapes: allocatable resources, labels and taints."""

from dataclasses import replace

from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.model.aws.node_groups import NodeGroup, node_group
from rayfleet.checks.model.karpenter.shapes import karpenter_shapes
from rayfleet.checks.scope import Scope
from rayfleet.checks.templates import PodTemplate
from rayfleet.conventions.labels import (
    ARCHITECTURE_LABEL,
    CAPACITY_TYPE_LABEL,
    INSTANCE_TYPE_LABEL,
    OS_LABEL,
    POOL_LABEL,
    ZONE_ID_LABEL,
    ZONE_LABEL,
)
from rayfleet.render.allocatable import allocatable
from rayfleet.render.aws import types
from rayfleet.render.aws.node_group_terms import RESOURCE_TAG
from rayfleet.render.bundle import NodeShape
from rayfleet.spec.quantity import GI, GPU


def node_group_shapes(scope: Scope) -> list[NodeShape]:
    """The shape of each group whose types, size, labels and taints are known."""
    return [shape for shape in scope.derived(_shapes) if shape]


def all_pools(scope: Scope) -> list[NodeShape]:
    plain = (pool for pool in scope.pools if not pool.node_pool)
    return [*plain, *node_group_shapes(scope), *scope.derived(karpenter_shapes)]


def selected_pools(template: PodTemplate, scope: Scope) -> list[NodeShape]:
    """The pools that a pod's node selector matches. None if it has no selector."""
    selector = template.spec["nodeSelector"].texts().items()
    return [
        pool
        for pool in scope.derived(all_pools)
        if selector
        and all(value in pool.label_choices.get(k, [pool.labels.get(k)]) for k, value in selector)
    ]


def has_unknown_node_groups(scope: Scope) -> bool:
    return any(shape is None for shape in scope.derived(_shapes))


def _shapes(scope: Scope) -> list[NodeShape | None]:
    shapes = []
    for subject in scope.of_kind(types.NODE_GROUP):
        try:
            shapes.append(_shape(subject.name, node_group(subject, scope)))
        except UnknownValueError:
            shapes.append(None)
    return shapes


def _shape(name: str, group: NodeGroup) -> NodeShape | None:
    machines, most = group.machines, group.size("max")
    if not machines or len(machines) < len(group.type_names) or most is None:
        return None
    if group.template_is_hidden or len({(m.vcpus, m.accelerator_count) for m in machines}) > 1:
        return None
    nvme_gb = min(machine.local_nvme_gb for machine in machines) if group.uses_raid else 0
    disk_bytes = nvme_gb * 10**9 or (group.disk_gib or 0) * GI
    efa = len(group.efa_interfaces)
    figures = allocatable(
        [replace(machine, efa_interfaces=efa) for machine in machines],
        efa=bool(efa),
        disk_bytes=disk_bytes,
    )
    # The group tells the autoscaler of sliced GPUs and other devices, and that is all that shows.
    devices = {
        key.removeprefix(RESOURCE_TAG): amount
        for key, value in group.body["tags"].entries()
        if key.startswith(RESOURCE_TAG) and "/" in key.removeprefix(RESOURCE_TAG)
        if (amount := value.quantity()) is not None
    }
    amounts = {key: amount for key, amount in (figures.cautious | devices).items() if amount}
    own = group.body["labels"].texts()
    return NodeShape(
        pool=own.get(POOL_LABEL, name),
        allocatable=amounts,
        labels=_system_labels(group) | own,
        taints=group.taints,
        min_count=group.size("min") or 0,
        max_count=most,
        selector={POOL_LABEL: own[POOL_LABEL]} if POOL_LABEL in own else own,
        instance_type=machines[0].name,
        gpu_resource=next((key for key in sorted(amounts) if key.startswith("nvidia.com/")), GPU),
        allocatable_at_most=figures.at_most,
        all_labels_known=POOL_LABEL in own,
        zones=tuple(group.zones),
    )


def _system_labels(group: NodeGroup) -> dict[str, str]:
    machines, zones = group.machines, group.zones
    windows = (group.body["amiType"].text() or "").startswith("WINDOWS")
    labels = {
        OS_LABEL: "windows" if windows else "linux",
        ARCHITECTURE_LABEL: machines[0].architecture,
        CAPACITY_TYPE_LABEL: group.body["capacityType"].text() or "ON_DEMAND",
    }
    if len(machines) == 1:
        labels[INSTANCE_TYPE_LABEL] = machines[0].name
    if len(zones) == 1 and len([*group.body["subnetIds"]]) == len(group.subnets):
        labels[ZONE_ID_LABEL if "-az" in zones[0] else ZONE_LABEL] = zones[0]
    return labels
