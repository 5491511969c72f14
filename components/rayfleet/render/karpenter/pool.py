"""A node pool as a NodePool and an EC2NodeClass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rayfleet.conventions.labels import (
    ARCHITECTURE_LABEL,
    INSTANCE_TYPE_LABEL,
    KARPENTER_CAPACITY_LABEL,
    OS_LABEL,
    ZONE_ID_LABEL,
)
from rayfleet.fieldpath import FieldPath
from rayfleet.render.adopted.node_pool import stated_spec
from rayfleet.render.adopted.ownership import as_adopted, with_ownership
from rayfleet.render.aws.launch_template import FAST_DISK
from rayfleet.render.aws.user_data import user_data_text
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.karpenter.shapes import capacity_types, pool_limits
from rayfleet.render.karpenter.slices import slice_overlays
from rayfleet.render.nodes import gpu_resource, own_labels, root_disk_gib, taints_of, uses_nvme
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.patch import merged
from rayfleet.spec.aws.karpenter_pool import karpenter_pool_problems
from rayfleet.spec.aws.node_group import pool_zones
from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.karpenter import EC2_GROUP, EC2_NODE_CLASS, KarpenterPoolSpec, NodeClassSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.quantity import GPU, format_quantity

# A NodePool owns its NodeClaims, and each of those goes only once its instance has. So a deletion
# in the foreground holds up the controller's, its role's and the network's until then.
_UNTIL_INSTANCES_ARE_GONE = {
    "pulumi.com/deletionPropagationPolicy": "foreground",
    "pulumi.com/timeoutSeconds": "3600",
}
# The default budget of 10% would let a pool of idle GPUs go a node at a time.
_BUDGETS = [
    {"nodes": "100%", "reasons": ["Empty"]},
    {"nodes": "10%", "reasons": ["Drifted", "Underutilized"]},
]


@dataclass(frozen=True, kw_only=True)
class KarpenterHandle:
    """What Karpenter's controller and EC2NodeClasses take from AWS. Ids may be Outputs."""

    role: str | None = None
    """The nodes' IAM role, for which Karpenter makes an instance profile."""
    instance_profile: Any = None
    """Instead of `role`."""
    discovery_tags: Mapping[str, str] = field(default_factory=dict)
    """Select the subnets and security groups, where no ids are given."""
    subnet_ids: Mapping[str, Any] = field(default_factory=dict)
    """By zone id, with the default zone first."""
    security_group_id: Any = None
    efa_groups: Mapping[str, Any] = field(default_factory=dict)
    """By pool, a further security group."""
    placement_groups: Mapping[str, Any] = field(default_factory=dict)
    """By pool, a placement group's name."""
    tags: Mapping[str, str] = field(default_factory=dict)
    queue: Any = None
    """The name of the interruption queue."""


def render_karpenter_pool(
    name: str, pool: NodePoolSpec, aws: KarpenterHandle | None, origin: FieldPath = ()
) -> list[Manifest]:
    """In order of creation. A NodePool that is someone else's is only read."""
    spec = pool.karpenter
    if spec is None:
        raise SpecError([Problem(origin, "The pool is not Karpenter's.", "Add karpenter: {}.")])
    if problems := [problem.under(*origin) for problem in karpenter_pool_problems(pool)]:
        raise SpecError(problems)
    object_name = spec.name or name
    if spec.existing:
        body = kubernetes_object("karpenter.sh/v1", "NodePool", object_name)
        return [Manifest(body, origin, external=True)]
    zones = pool_zones(pool, list(aws.subnet_ids) if aws else ())
    body = _node_pool(name, pool, spec, zones)
    fixed = tuple(f"spec.template.spec.nodeClassRef.{key}" for key in ("group", "kind"))
    if spec.adopted:
        stated = Manifest(body | {"spec": stated_spec(pool, spec)}, origin, fixed)
        return [as_adopted(stated, spec, spec.patch)]
    overlays = [Manifest(one, origin) for one in slice_overlays(object_name, pool)]
    manifests = [*overlays, Manifest(merged(body, spec.patch), origin, fixed)]
    if spec.node_class:
        return [with_ownership(one, spec) for one in manifests]
    if aws is None:
        message = "The pool's EC2NodeClass needs a role, subnets and security groups."
        raise SpecError([Problem(origin, message, "Pass `aws`, or give karpenter.nodeClass.")])
    node_class = kubernetes_object(
        f"{EC2_GROUP}/v1",
        EC2_NODE_CLASS,
        object_name,
        annotations=_UNTIL_INSTANCES_ARE_GONE,
        spec=_node_class(name, pool, aws, zones),
    )
    patched = Manifest(merged(node_class, spec.node_class_patch), origin)
    return [with_ownership(one, spec) for one in (patched, *manifests)]


def _node_pool(name: str, pool: NodePoolSpec, spec: KarpenterPoolSpec, zones: list[str]) -> Data:
    object_name = spec.name or name
    node_class = spec.node_class or NodeClassSpec(name=object_name)
    allowed: dict[str, Sequence[str]] = {
        # By name, so that no type is bought whose size and price the checks have not seen.
        INSTANCE_TYPE_LABEL: sorted(machine.name for machine in pool.machines),
        ARCHITECTURE_LABEL: [pool.machines[0].architecture],
        OS_LABEL: ["linux"],
        KARPENTER_CAPACITY_LABEL: capacity_types(pool),
        ZONE_ID_LABEL: zones,
    }
    requirements = [
        *({"key": k, "operator": "In", "values": list(v)} for k, v in allowed.items() if v),
        *(present(**requirement.model_dump()) for requirement in spec.requirements),
        *spec.other_requirements,
    ]
    limits = pool_limits(pool)
    if pool.gpu_slices and GPU in limits:
        # Karpenter counts what a node offers.
        limits[gpu_resource(pool)] = limits.pop(GPU) * pool.gpu_slices
    node = present(
        nodeClassRef=node_class.model_dump(),
        requirements=requirements,
        taints=[
            present(key=t.key, value=t.value or None, effect=t.effect) for t in taints_of(pool)
        ],
        # With no terminationGracePeriod, an expired or drifted node waits for its workloads.
        expireAfter=spec.expire_after,
    )
    return kubernetes_object(
        "karpenter.sh/v1",
        "NodePool",
        object_name,
        annotations=_UNTIL_INSTANCES_ARE_GONE,
        spec=present(
            template={"metadata": {"labels": own_labels(name, pool)}, "spec": node},
            limits={key: format_quantity(key, most) for key, most in limits.items()},
            disruption={
                "consolidationPolicy": spec.consolidation,
                "consolidateAfter": spec.consolidate_after,
                "budgets": [dict(budget) for budget in _BUDGETS],
            },
            weight=spec.weight,
        ),
    )


def _node_class(name: str, pool: NodePoolSpec, aws: KarpenterHandle, zones: list[str]) -> Data:
    by_tags = [{"tags": dict(sorted(aws.discovery_tags.items()))}]
    groups = (aws.security_group_id, aws.efa_groups.get(name))
    reservation = pool.reservation or pool.capacity_block
    placement = aws.placement_groups.get(name)
    if pool.placement_group not in ("auto", "none"):
        placement = pool.placement_group
    release = f"v{pool.release_version[-8:]}" if pool.release_version else "latest"
    disk = {
        "volumeType": "gp3",
        "volumeSize": f"{root_disk_gib(pool)}Gi",
        "encrypted": True,
        "deleteOnTermination": True,
        **(FAST_DISK if pool.machines[0].accelerator_count else {}),
    }
    return present(
        role=aws.role,
        instanceProfile=aws.instance_profile,
        amiSelectorTerms=[{"alias": f"al2023@{release}"}],
        subnetSelectorTerms=(
            [{"id": aws.subnet_ids[zone]} for zone in zones] if aws.subnet_ids else by_tags
        ),
        securityGroupSelectorTerms=[{"id": one} for one in groups if one is not None] or by_tags,
        capacityReservationSelectorTerms=reservation and [{"id": reservation}],
        placementGroupSelector=None if placement is None else {"name": placement},
        networkInterfaces=_efa_interfaces(pool.machines[0]) if pool.efa else None,
        blockDeviceMappings=[{"deviceName": "/dev/xvda", "ebs": disk}],
        instanceStorePolicy="RAID0" if uses_nvme(pool) else None,
        # One hop keeps pods from borrowing the node's role.
        metadataOptions={
            "httpEndpoint": "enabled",
            "httpProtocolIPv6": "disabled",
            "httpPutResponseHopLimit": 1,
            "httpTokens": "required",
        },
        userData=user_data_text(pool, raid=False),
        tags=dict(sorted({"managed-by": "rayfleet", **aws.tags}.items())),
    )


def _efa_interfaces(machine: InstanceType) -> list[Data]:
    """Left to itself, Karpenter attaches EFA only if the pod that a node is launched for asks."""
    first = machine.first_efa_card
    return [
        {"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"},
        *(
            {"networkCardIndex": card, "deviceIndex": 0 if card else 1, "interfaceType": "efa-only"}
            for card in range(first, first + machine.efa_interfaces)
        ),
    ]
