"""IAM policies of Cluster Autoscaler and the AWS Load Balancer Controller.

A statement's resource is `*` only where the action takes no narrower one.
"""

from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.iam import actions, allow
from rayfleet.render.bundle import Data

_ELB = "elasticloadbalancing"
_OWNER_TAG = "elbv2.k8s.aws/cluster"


def _arns(cluster: ClusterHandle, service: str, *resources: str) -> list[str]:
    # The account is left open because finding it takes a lookup. These services take no calls
    # across accounts.
    return [f"arn:{cluster.partition}:{service}:{cluster.region}:*:{item}" for item in resources]


def autoscaler_statements(cluster: ClusterHandle) -> list[Data]:
    groups = "AutoScalingGroups AutoScalingInstances LaunchConfigurations ScalingActivities Tags"
    reading = [
        *actions("autoscaling", groups, "Describe"),
        *actions("ec2", "Images InstanceTypes LaunchTemplateVersions", "Describe"),
        "ec2:GetInstanceTypesFromInstanceRequirements",
    ]
    return [
        allow(reading, ["*"]),
        allow(["eks:DescribeNodegroup"], _arns(cluster, "eks", f"nodegroup/{cluster.name}/*/*")),
        allow(
            actions("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup"),
            _arns(cluster, "autoscaling", "autoScalingGroup:*:autoScalingGroupName/*"),
            {"StringEquals": {f"aws:ResourceTag/kubernetes.io/cluster/{cluster.name}": "owned"}},
        ),
    ]


def load_balancer_statements(cluster: ClusterHandle) -> list[Data]:
    """The controller's policy. It leaves out WAF, Shield and Cognito, which are turned off."""
    return [*_discovery(cluster), *_security_groups(cluster), *_load_balancers(cluster)]


def _discovery(cluster: ClusterHandle) -> list[Data]:
    network = (
        "AccountAttributes Addresses AvailabilityZones InternetGateways Vpcs VpcPeeringConnections "
        "Subnets SecurityGroups Instances NetworkInterfaces Tags CoipPools IpamPools RouteTables"
    )
    load_balancers = (
        "LoadBalancers LoadBalancerAttributes Listeners ListenerAttributes ListenerCertificates "
        "SSLPolicies Rules TargetGroups TargetGroupAttributes TargetHealth Tags TrustStores "
        "CapacityReservation"
    )
    reading = [*actions("ec2", network, "Describe"), *actions(_ELB, load_balancers, "Describe")]
    linked_role = f"arn:{cluster.partition}:iam::*:role/aws-service-role/{_ELB}.amazonaws.com/*"
    return [
        allow([*reading, "acm:ListCertificates"], ["*"]),
        allow(["acm:DescribeCertificate"], _arns(cluster, "acm", "certificate/*")),
        allow(["ec2:GetSecurityGroupsForVpc"], _arns(cluster, "ec2", "vpc/*")),
        allow(
            ["iam:CreateServiceLinkedRole"],
            [linked_role],
            {"StringEquals": {"iam:AWSServiceName": f"{_ELB}.amazonaws.com"}},
        ),
    ]


def _tagged(cluster: ClusterHandle, where: str) -> Data:
    return {"StringEquals": {f"aws:{where}Tag/{_OWNER_TAG}": cluster.name}}


def _security_groups(cluster: ClusterHandle) -> list[Data]:
    groups = _arns(cluster, "ec2", "security-group/*")
    rules = actions("ec2", "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress")
    of_the_nodes = {"Null": {f"aws:ResourceTag/kubernetes.io/cluster/{cluster.name}": "false"}}
    return [
        allow(["ec2:CreateSecurityGroup"], _arns(cluster, "ec2", "vpc/*")),
        allow(["ec2:CreateSecurityGroup"], groups, _tagged(cluster, "Request")),
        allow(
            ["ec2:CreateTags"],
            groups,
            {"StringEquals": {"ec2:CreateAction": "CreateSecurityGroup"}},
        ),
        allow(
            [*rules, *actions("ec2", "DeleteSecurityGroup CreateTags DeleteTags")],
            groups,
            _tagged(cluster, "Resource"),
        ),
        allow(rules, groups, of_the_nodes),
    ]


def _load_balancers(cluster: ClusterHandle) -> list[Data]:
    owned = _arns(cluster, _ELB, "loadbalancer/app/*", "loadbalancer/net/*", "targetgroup/*")
    parts = _arns(cluster, _ELB, "listener/*", "listener-rule/*")
    changes = (
        "DeleteLoadBalancer DeleteTargetGroup ModifyLoadBalancerAttributes ModifyTargetGroup "
        "ModifyTargetGroupAttributes ModifyCapacityReservation ModifyIpPools SetIpAddressType "
        "SetSecurityGroups SetSubnets AddTags RemoveTags RegisterTargets DeregisterTargets "
        "CreateListener DeleteListener ModifyListener ModifyListenerAttributes CreateRule "
        "DeleteRule ModifyRule SetRulePriorities AddListenerCertificates RemoveListenerCertificates"
    )
    creations = ["CreateListener", "CreateLoadBalancer", "CreateRule", "CreateTargetGroup"]
    at_creation = {"StringEquals": {f"{_ELB}:CreateAction": creations}}
    return [
        allow(
            actions(_ELB, "CreateLoadBalancer CreateTargetGroup"),
            owned,
            _tagged(cluster, "Request"),
        ),
        allow([f"{_ELB}:AddTags"], owned + parts, at_creation),
        allow(actions(_ELB, changes), owned + parts, _tagged(cluster, "Resource")),
    ]
