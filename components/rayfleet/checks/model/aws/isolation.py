"""Finds a new VPC that nothing outside the program can reach."""

from rayfleet.checks.model.aws.links import link_key, target
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.render.late import Ref

NETWORK_KINDS = (types.CLUSTER, types.SUBNET, types.VPC, types.PEERING)
"""The kinds that `isolated_vpc` reads of those that rayfleet creates."""

_WAYS_IN = (
    "aws:ec2/instance:Instance",
    "aws:ec2/vpnGateway:VpnGateway",
    "aws:ec2clientvpn/networkAssociation:NetworkAssociation",
    "aws:ec2transitgateway/vpcAttachment:VpcAttachment",
    "aws:networkmanager/vpcAttachment:VpcAttachment",
)


def isolated_vpc(cluster: Subject, scope: Scope) -> Subject | None:
    """The cluster's VPC, if the program creates it and links it to no network that exists."""
    subnets = (target(scope, s, types.SUBNET) for s in cluster.body["vpcConfig"]["subnetIds"])
    vpcs = [target(scope, subnet.body["vpcId"], types.VPC) for subnet in subnets if subnet]
    vpc = next((vpc for vpc in vpcs if vpc and not vpc.implied), None)
    if vpc is None or scope.of_kind(*_WAYS_IN):
        return None
    peerings = scope.of_kind(types.PEERING)
    return None if any(_leads_outside(link, vpc, scope) for link in peerings) else vpc


def _leads_outside(peering: Subject, vpc: Subject, scope: Scope) -> bool:
    """Whether it may connect `vpc` to one that this program does not make."""
    ends = [peering.body[key] for key in ("vpcId", "peerVpcId")]
    is_ours = any(target(scope, end, types.VPC) is vpc or not link_key(end) for end in ends)
    return is_ours and not all(isinstance(end.raw, Ref) for end in ends)
