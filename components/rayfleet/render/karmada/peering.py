"""VPC peering between the host and one member. Members are not peered with each other."""

from dataclasses import dataclass

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.peering import PeeredVpc, add_peering
from rayfleet.render.aws.resources import Resources
from rayfleet.render.bundle import AwsResource
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.stack import StackSpec


@dataclass(frozen=True)
class PeerSide:
    cluster: ClusterHandle
    network: NetworkHandle

    def vpc(self, label: str) -> PeeredVpc:
        network = self.network
        return PeeredVpc(
            label, self.cluster.region, network.vpc_id, network.cidr, network.route_table_ids
        )


def peered_members(stack: StackSpec) -> list[str]:
    """The members whose VPC rayfleet connects to the host's."""

    def has_new_vpc(name: str) -> bool:
        eks = stack.clusters[name].eks
        return bool(eks and not eks.network.existing)

    fleet = stack.karmada
    if not (fleet and fleet.host and has_new_vpc(fleet.host)):
        return []
    members = sorted(fleet.members.items())
    return [name for name, m in members if m.peering and name != fleet.host and has_new_vpc(name)]


def without_api_rule(spec: EksSpec, cidr: str) -> EksSpec:
    """A push member's spec less the rule for the host's range. The peering has that rule, and
    EC2 refuses the same rule twice."""
    others = [own for own in spec.endpoint.private_from if own != cidr]
    endpoint = spec.endpoint.model_copy(update={"private_from": others})
    return spec.model_copy(update={"endpoint": endpoint})


def render_peering(
    name: str, host: PeerSide, member: PeerSide, *, open_api: bool, origin: FieldPath = ()
) -> list[AwsResource]:
    """All for the host's provider: resources on the member's side name their own region.

    `open_api` lets the host's VPC call the member's private API address.
    """
    resources = Resources(name, host.cluster.tags, origin)
    add_peering(resources, host.vpc("host"), member.vpc("member"))
    if open_api:
        rule = {"ipProtocol": "tcp", "fromPort": 443, "toPort": 443, "cidrIpv4": host.network.cidr}
        rule |= {
            "region": member.cluster.region,
            "securityGroupId": member.cluster.security_group_id,
        }
        resources.add(types.INGRESS_RULE, "api-from-host", rule)
    return resources.made
