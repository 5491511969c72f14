"""A pool's launch template, and the security group and placement group that EFA needs."""

from typing import Any

from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.resources import Resources, digest, security_group_prefix, shortened
from rayfleet.render.aws.user_data import MAX_USER_DATA_BYTES, user_data
from rayfleet.render.bundle import AwsResource, Data
from rayfleet.render.nodes import root_disk_gib
from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import Problem, SpecError

# At gp3's 125 MiB/s, unpacking a CUDA image takes minutes while the GPUs are billed.
FAST_DISK = {"throughput": 500, "iops": 3000}


def add_launch_template(
    resources: Resources,
    pool: NodePoolSpec,
    zone: str,
    cluster: ClusterHandle,
    network: NetworkHandle,
) -> AwsResource:
    """Adds the template. It names no AMI, because EKS would then stop adding its bootstrap data."""
    tags = resources.tags_for(resources.instance)
    inputs = {
        "namePrefix": shortened(resources.instance, 90) + "-",
        "updateDefaultVersion": True,
        "blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": _root_disk(pool)}],
        # One hop keeps pods from borrowing the node's role.
        "metadataOptions": {
            "httpEndpoint": "enabled",
            "httpTokens": "required",
            "httpPutResponseHopLimit": 1,
        },
        "tagSpecifications": [
            {"resourceType": kind, "tags": dict(tags)}
            for kind in ("instance", "network-interface", "volume")
        ],
        "userData": _checked_user_data(resources, pool),
        **_capacity(pool),
        **_placement(resources, pool, zone, cluster),
    }
    rules: list[AwsResource] = []
    if pool.efa:
        group, *rules = add_efa_group(resources, network)
        groups = [cluster.security_group_id, group.ref()]
        inputs["networkInterfaces"] = efa_interfaces(pool.machines[0], groups)
    else:
        inputs["vpcSecurityGroupIds"] = [cluster.security_group_id]
    return resources.add(
        types.LAUNCH_TEMPLATE, "template", inputs, after=rules, patch=pool.launch_template_patch
    )


def efa_interfaces(machine: InstanceType, security_groups: list[Any]) -> list[Data]:
    """The network interfaces of an EFA node. Only card 0 has an IP address, and on some instance
    types that card has no EFA."""
    first = machine.first_efa_card
    kinds = {0: "interface" if first else "efa"}
    kinds |= {card: "efa-only" for card in range(first, first + machine.efa_interfaces) if card}
    return [
        {
            "networkCardIndex": card,
            "deviceIndex": 1 if card else 0,
            "interfaceType": kind,
            "securityGroups": list(security_groups),
            "deleteOnTermination": "true",
        }
        for card, kind in kinds.items()
    ]


def _root_disk(pool: NodePoolSpec) -> Data:
    disk = {
        "volumeType": "gp3",
        "volumeSize": root_disk_gib(pool),
        "encrypted": "true",
        "deleteOnTermination": "true",
    }
    return disk | FAST_DISK if pool.machines[0].accelerator_count else disk


def _checked_user_data(resources: Resources, pool: NodePoolSpec) -> str | None:
    encoded = user_data(pool)
    size = len(encoded or "") * 3 // 4
    if size > MAX_USER_DATA_BYTES:
        message = f"The user data has {size} bytes, and EC2 allows {MAX_USER_DATA_BYTES}."
        raise SpecError([Problem((*resources.origin, "nodeConfig"), message, "Shorten it.")])
    return encoded


def _capacity(pool: NodePoolSpec) -> Data:
    inputs: Data = {}
    if reservation := pool.reservation or pool.capacity_block:
        target = {"capacityReservationTarget": {"capacityReservationId": reservation}}
        inputs["capacityReservationSpecification"] = target
    if pool.capacity_block:
        inputs["instanceMarketOptions"] = {"marketType": "capacity-block"}
        inputs["instanceType"] = pool.instance_type
    return inputs


def _placement(resources: Resources, pool: NodePoolSpec, zone: str, cluster: ClusterHandle) -> Data:
    if pool.placement_group not in ("auto", "none"):
        return {"placement": {"groupName": pool.placement_group}}
    group = add_placement_group(resources, pool, zone, cluster)
    return {"placement": {"groupName": group.ref("name")}} if group else {}


def add_placement_group(
    resources: Resources, pool: NodePoolSpec, zone: str, cluster: ClusterHandle
) -> AwsResource | None:
    """For `placementGroup: auto`, where one helps."""
    # A reservation made outside the group cannot launch into it, and spot finds less room in one.
    on_demand = not (pool.spot or pool.reservation or pool.capacity_block)
    helps = pool.efa and on_demand and pool.max > 1 and pool.machines[0].cluster_placement
    if pool.placement_group != "auto" or not helps:
        return None
    # A group is tied to the zone of its first instance, so a move needs a new one.
    name = f"{cluster.name}-{zone}-{digest(resources.instance)}"
    return resources.add(types.PLACEMENT_GROUP, "placement", {"name": name, "strategy": "cluster"})


def add_efa_group(resources: Resources, network: NetworkHandle) -> list[AwsResource]:
    inputs = {
        "namePrefix": security_group_prefix(resources.instance) + "efa-",
        "description": "EFA traffic among the nodes of one pool",
        "vpcId": network.vpc_id,
    }
    group = resources.add(types.SECURITY_GROUP, "efa", inputs)
    # EFA traffic has no addresses, so only a rule that names the group lets it out.
    itself = {
        "securityGroupId": group.ref(),
        "referencedSecurityGroupId": group.ref(),
        "ipProtocol": "-1",
    }
    return [
        group,
        resources.add(types.INGRESS_RULE, "efa.ingress", itself),
        resources.add(types.EGRESS_RULE, "efa.egress", itself),
    ]
