"""What Karpenter needs in AWS: its role, its interruption queue, and what its nodes launch with."""

from collections.abc import Mapping
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.controllers import NAMESPACE
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.iam import Identity, actions, allow, policy, render_identity
from rayfleet.render.aws.launch_template import add_efa_group, add_placement_group
from rayfleet.render.aws.resources import Resources, shortened
from rayfleet.render.bundle import AwsResource, Data
from rayfleet.render.karpenter.pool import KarpenterHandle
from rayfleet.render.late import Json
from rayfleet.spec.aws.node_group import pool_zones
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.versions import KARPENTER_CHART

QUEUE_READING = actions("sqs", "DeleteMessage GetQueueUrl ReceiveMessage")

_EVENTS = {
    "source": ["aws.ec2", "aws.health"],
    "detail-type": [
        "AWS Health Event",
        "EC2 Capacity Reservation Instance Interruption Warning",
        "EC2 Instance Rebalance Recommendation",
        "EC2 Instance State-change Notification",
        "EC2 Spot Instance Interruption Warning",
    ],
}
_LOOKUPS = (
    "CapacityReservations Images InstanceStatus InstanceTypeOfferings InstanceTypes Instances "
    "LaunchTemplates PlacementGroups SecurityGroups SpotPriceHistory Subnets"
)
_LAUNCHED_WITH = "capacity-reservation placement-group security-group subnet"
_LAUNCHED = "fleet instance launch-template network-interface spot-instances-request volume"


def karpenter_name(cluster: str) -> str:
    """The name of the queue, the event rule and the instance profile, from the cluster's in EKS."""
    return shortened(f"rayfleet-karpenter-{cluster}", 55)


def render_karpenter_aws(
    name: str,
    pools: Mapping[str, NodePoolSpec],
    cluster: ClusterHandle,
    network: NetworkHandle,
    origin: FieldPath = (),
) -> tuple[list[AwsResource], KarpenterHandle]:
    """The nodes take the role of the cluster's node groups, which EKS already admits."""
    resources = Resources(name, cluster.tags, origin)
    queue = _interruption_queue(resources, cluster)
    # With a profile of its own, the controller needs no right to change IAM.
    inputs = {"namePrefix": karpenter_name(cluster.name) + "-", "role": cluster.node_role_name}
    profile = resources.add(types.INSTANCE_PROFILE, "nodes", inputs, after=cluster.ready)
    statements = _controller_statements(cluster, queue.ref("arn"))
    identity = Identity(NAMESPACE, KARPENTER_CHART.name, statements, origin)
    made = [*resources.made, *render_identity(f"{name}.controller", identity, cluster)]
    efa_groups, placement_groups = {}, {}
    for pool_name, pool in sorted(pools.items()):
        if pool.karpenter and pool.efa:
            of_pool = (*origin[:-1], "nodePools", pool_name) if origin else ()
            own = Resources(f"{name}.pool.{pool_name}", cluster.tags, of_pool)
            efa_groups[pool_name] = add_efa_group(own, network)[0].ref()
            zone = pool_zones(pool, list(network.subnet_ids))[0]
            if group := add_placement_group(own, pool, zone, cluster):
                placement_groups[pool_name] = group.ref("name")
            made += own.made
    return made, KarpenterHandle(
        instance_profile=profile.ref("name"),
        subnet_ids=network.subnet_ids,
        security_group_id=cluster.security_group_id,
        efa_groups=efa_groups,
        placement_groups=placement_groups,
        tags=cluster.tags,
        queue=queue.ref("name"),
    )


def _interruption_queue(resources: Resources, cluster: ClusterHandle) -> AwsResource:
    """EC2's warnings, which give Karpenter two minutes to drain a node and launch another."""
    name = karpenter_name(cluster.name)
    inputs = {"name": name, "messageRetentionSeconds": 300, "sqsManagedSseEnabled": True}
    queue = resources.add(types.SQS_QUEUE, "queue", inputs)
    inputs = {"name": name, "eventPattern": Json(_EVENTS)}
    rule = resources.add(types.EVENT_RULE, "events", inputs)
    sending = {
        **allow(["sqs:SendMessage"], [queue.ref("arn")]),
        "Principal": {"Service": "events.amazonaws.com"},
        "Condition": {"ArnEquals": {"aws:SourceArn": rule.ref("arn")}},
    }
    without_tls = {
        "Effect": "Deny",
        "Action": "sqs:*",
        "Principal": "*",
        "Resource": queue.ref("arn"),
        "Condition": {"Bool": {"aws:SecureTransport": "false"}},
    }
    inputs = {"queueUrl": queue.ref(), "policy": policy([sending, without_tls])}
    grant = resources.add(types.SQS_QUEUE_POLICY, "queue.policy", inputs)
    inputs = {"rule": rule.ref("name"), "targetId": "queue", "arn": queue.ref("arn")}
    resources.add(types.EVENT_TARGET, "events.queue", inputs, after=[grant])
    return queue


def _controller_statements(cluster: ClusterHandle, queue_arn: Any) -> list[Data]:
    """It can tag and terminate only what carries this cluster's tag and a NodePool's."""
    partition, region = cluster.partition, cluster.region

    def ec2(kinds: str, account: str = "*") -> list[str]:
        return [f"arn:{partition}:ec2:{region}:{account}:{kind}/*" for kind in kinds.split()]

    def ours(where: str, **equal: Any) -> Data:
        tag = f"aws:{where}Tag/"
        return {
            "StringEquals": {f"{tag}kubernetes.io/cluster/{cluster.name}": "owned", **equal},
            "StringLike": {f"{tag}karpenter.sh/nodepool": "*"},
        }

    launch = actions("ec2", "CreateFleet RunInstances")
    creations = ["CreateFleet", "CreateLaunchTemplate", "RunInstances"]
    named = {"aws:RequestTag/eks:eks-cluster-name": cluster.name}
    later_tags = {
        "StringEqualsIfExists": named,
        "ForAllValues:StringEquals": {
            "aws:TagKeys": ["Name", "eks:eks-cluster-name", "karpenter.sh/nodeclaim"]
        },
    }
    ec2_service = ["ec2.amazonaws.com", "ec2.amazonaws.com.cn"]
    return [
        allow(
            actions("ec2", _LOOKUPS, "Describe"),
            ["*"],
            {"StringEquals": {"aws:RequestedRegion": region}},
        ),
        allow(["iam:ListInstanceProfiles", "pricing:GetProducts"], ["*"]),
        allow(["iam:GetInstanceProfile"], [f"arn:{partition}:iam::*:instance-profile/*"]),
        allow(["ssm:GetParameter"], [f"arn:{partition}:ssm:{region}::parameter/aws/service/*"]),
        allow(["eks:DescribeCluster"], [f"arn:{partition}:eks:{region}:*:cluster/{cluster.name}"]),
        allow(QUEUE_READING, [queue_arn]),
        allow(launch, [*ec2("image snapshot", ""), *ec2(_LAUNCHED_WITH)]),
        allow(launch, ec2("launch-template"), ours("Resource")),
        allow([f"ec2:{verb}" for verb in creations], ec2(_LAUNCHED), ours("Request", **named)),
        allow(
            ["ec2:CreateTags"],
            ec2(_LAUNCHED),
            ours("Request", **named, **{"ec2:CreateAction": creations}),
        ),
        allow(["ec2:CreateTags"], ec2("instance"), ours("Resource") | later_tags),
        allow(
            actions("ec2", "DeleteLaunchTemplate TerminateInstances"),
            ec2("instance launch-template"),
            ours("Resource"),
        ),
        allow(
            ["iam:PassRole"],
            [cluster.node_role_arn],
            {"StringEquals": {"iam:PassedToService": ec2_service}},
        ),
        # An account's first spot instance needs this role.
        allow(
            ["iam:CreateServiceLinkedRole"],
            [f"arn:{partition}:iam::*:role/aws-service-role/spot.amazonaws.com/*"],
            {"StringEquals": {"iam:AWSServiceName": "spot.amazonaws.com"}},
        ),
    ]
