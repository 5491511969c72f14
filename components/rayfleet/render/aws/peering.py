"""A VPC peering connection inside one account, with the routes of both sides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rayfleet.render.aws import types
from rayfleet.render.aws.resources import Resources
from rayfleet.render.bundle import AwsResource, Data


@dataclass(frozen=True)
class PeeredVpc:
    label: str
    """Names this side's routes."""
    region: str
    vpc_id: Any
    cidr: str
    route_table_ids: Mapping[str, Any]


def add_peering(resources: Resources, own: PeeredVpc, peer: PeeredVpc) -> list[AwsResource]:
    """Adds a peering for the provider of `own`'s region, and returns its routes. The resources of
    the other side name their own region."""
    there: Data = {"region": peer.region}
    vpcs = {"vpcId": own.vpc_id, "peerVpcId": peer.vpc_id}
    if peer.region == own.region:
        link = accepted = resources.add(types.PEERING, "link", vpcs | {"autoAccept": True})
    else:
        link = resources.add(types.PEERING, "link", vpcs | {"peerRegion": peer.region})
        acceptance = {**there, "vpcPeeringConnectionId": link.ref(), "autoAccept": True}
        accepted = resources.add(types.PEERING_ACCEPTER, "acceptance", acceptance)
    routes = []
    for side, other, region in ((own, peer, {}), (peer, own, there)):
        for role, table in sorted(side.route_table_ids.items()):
            route = {
                "routeTableId": table,
                "destinationCidrBlock": other.cidr,
                "vpcPeeringConnectionId": link.ref(),
            }
            name = f"{side.label}.{role}.route"
            routes.append(resources.add(types.ROUTE, name, route | region, after=[accepted]))
    return routes
