"""VPC peering between the host and one member. Members are not peered with each other."""

from dataclasses import dataclass

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.resources import Resources
from rayfleet.render.bundle import AwsResource, Data


@dataclass(frozen=True)
class PeerSide:
    cluster: ClusterHandle
    network: NetworkHandle


def render_peering(
    name: str, host: PeerSide, member: PeerSide, *, open_api: bool, origin: FieldPath = ()
) -> list[AwsResource]:
    """All for the host's provider: resources on the member's side name their own region.

    `open_api` lets the host's VPC call the member's private API address.
    """
    resources = Resources(name, host.cluster.tags, origin)
    there: Data = {"region": member.cluster.region}
    vpcs = {"vpcId": host.network.vpc_id, "peerVpcId": member.network.vpc_id}
    if member.cluster.region == host.cluster.region:
        link = accepted = resources.add(types.PEERING, "link", vpcs | {"autoAccept": True})
    else:
        link = resources.add(types.PEERING, "link", vpcs | {"peerRegion": member.cluster.region})
        acceptance = {**there, "vpcPeeringConnectionId": link.ref(), "autoAccept": True}
        accepted = resources.add(types.PEERING_ACCEPTER, "acceptance", acceptance)
    for side, own, other, region in (("host", host, member, {}), ("member", member, host, there)):
        for role, table in sorted(own.network.route_table_ids.items()):
            route = {
                "routeTableId": table,
                "destinationCidrBlock": other.network.cidr,
                "vpcPeeringConnectionId": link.ref(),
            }
            resources.add(types.ROUTE, f"{side}.{role}.route", route | region, after=[accepted])
    if open_api:
        rule = {"ipProtocol": "tcp", "fromPort": 443, "toPort": 443, "cidrIpv4": host.network.cidr}
        rule |= {**there, "securityGroupId": member.cluster.security_group_id}
        resources.add(types.INGRESS_RULE, "api-from-host", rule)
    return resources.made
