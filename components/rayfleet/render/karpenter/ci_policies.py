"""What the roles of `rayfleet:bootstrap` get for an environment with `karpenter: true`."""

from collections.abc import Iterable

from rayfleet.render.aws.iam import actions, allow, role_prefix
from rayfleet.render.bundle import Data
from rayfleet.render.karpenter.aws import QUEUE_READING, karpenter_name
from rayfleet.spec.aws.bootstrap import BootstrapSpec
from rayfleet.spec.aws.zones import partition_of

_RESOURCES = ("sqs:*:*:{}", "events:*:*:rule/{}", "iam::*:instance-profile/{}-*")
_DESCRIPTIONS = (
    *actions("sqs", "GetQueueAttributes ListQueueTags"),
    *actions("events", "DescribeRule ListTagsForResource ListTargetsByRule"),
    "iam:GetInstanceProfile",
)
_CHANGES = (
    *actions("sqs", "CreateQueue DeleteQueue SetQueueAttributes TagQueue UntagQueue"),
    *actions("events", "DeleteRule PutRule PutTargets RemoveTargets TagResource UntagResource"),
    *(f"iam:{verb}InstanceProfile" for verb in ("Create", "Delete", "Tag", "Untag")),
    *actions("iam", "AddRoleToInstanceProfile RemoveRoleFromInstanceProfile"),
)
_ACTIONS = (
    *actions("ec2", "CreateFleet CreateLaunchTemplate DeleteLaunchTemplate"),
    *actions("ec2", "RunInstances TerminateInstances"),
    *actions("iam", "GetInstanceProfile ListInstanceProfiles"),
    "pricing:GetProducts",
)


def reading(spec: BootstrapSpec, environments: Iterable[str]) -> list[Data]:
    arns = [arn for name in environments for arn in _resources(spec, name)]
    return [allow(_DESCRIPTIONS, arns)] if arns else []


def deploying(spec: BootstrapSpec, environment: str) -> list[Data]:
    arns = _resources(spec, environment)
    return [allow(_CHANGES, arns)] if arns else []


def running(spec: BootstrapSpec, environment: str) -> list[Data]:
    """For the boundary. Karpenter can pass only the nodes' role, which has that boundary too."""
    if not (arns := _resources(spec, environment)):
        return []
    start = f"arn:{partition_of(spec.region)}"
    roles = (role_prefix(name, "node-role") for name in spec.clusters_of(environment))
    return [
        allow(_ACTIONS, ["*"]),
        allow(QUEUE_READING, [arn for arn in arns if ":sqs:" in arn]),
        allow(["ssm:GetParameter"], [f"{start}:ssm:*::parameter/aws/service/*"]),
        allow(["iam:PassRole"], [f"{start}:iam::*:role/{prefix}*" for prefix in roles]),
    ]


def _resources(spec: BootstrapSpec, environment: str) -> list[str]:
    """The queue, event rule and instance profile of each of its clusters."""
    clusters = spec.clusters_of(environment) if spec.environments[environment].karpenter else ()
    return [
        f"arn:{partition_of(spec.region)}:{pattern.format(karpenter_name(cluster))}"
        for cluster in clusters
        for pattern in _RESOURCES
    ]
