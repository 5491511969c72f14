"""The AWS service quotas, other than vCPUs, that one region's resources draw on."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.model.aws.links import link_key, target
from rayfleet.checks.model.aws.node_groups import node_group, zone_of
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.allocatable import addresses_held
from rayfleet.render.aws import types

Usage = Iterator[tuple[Hashable, float]]
"""What a resource adds, and to which count: its region's, or that of a VPC, a zone or such."""


@dataclass(frozen=True)
class ServiceQuota:
    service: str
    code: str
    name: str
    default: int
    """In a new account."""


class QuotaNeed(NamedTuple):
    quota: ServiceQuota
    amount: float
    """With every node group at its maximum. Of a quota for each VPC or such, the highest count."""
    last_user: Subject


def _region(subject: Subject) -> str | None:
    """Set where a resource is in another region than its provider."""
    return subject.body["region"].text()


def _one(subject: Subject, scope: Scope) -> Usage:
    yield _region(subject), 1


def _one_for(*keys: str) -> Callable[[Subject, Scope], Usage]:
    def usage(subject: Subject, scope: Scope) -> Usage:
        yield from ((owner, 1) for key in keys if (owner := link_key(subject.body[key])))

    return usage


def _nat_in_zone(subject: Subject, scope: Scope) -> Usage:
    subnet = target(scope, subject.body["subnetId"], types.SUBNET)
    if subnet and (zone := zone_of(subnet)):
        yield zone, 1


def _gateway_endpoint(subject: Subject, scope: Scope) -> Usage:
    if subject.body["vpcEndpointType"].text() in (None, "Gateway"):
        yield _region(subject), 1


def _nodes(subject: Subject, scope: Scope) -> Usage:
    yield subject, node_group(subject, scope).size("max") or 0


def _interfaces(subject: Subject, scope: Scope) -> Usage:
    group = node_group(subject, scope)
    for_pods = (addresses_held(m) // m.addresses_per_interface for m in group.machines)
    each = max(for_pods, default=1) + len([*group.template["networkInterfaces"]][1:])
    yield _region(subject), each * (group.size("max") or 0)


def _gp3_tib(subject: Subject, scope: Scope) -> Usage:
    group = node_group(subject, scope)
    for mapping in group.template["blockDeviceMappings"]:
        if mapping["ebs"]["volumeType"].text() == "gp3":
            gib = mapping["ebs"]["volumeSize"].integer() or 0
            yield _region(subject), gib * (group.size("max") or 0) / 1024


def _lustre_gib(subject: Subject, scope: Scope) -> Usage:
    if subject.body["deploymentType"].text() == "PERSISTENT_2":
        yield _region(subject), subject.body["storageCapacity"].integer() or 0


def _lustre_systems(subject: Subject, scope: Scope) -> Usage:
    return ((region, 1) for region, _ in _lustre_gib(subject, scope))


GP3_STORAGE = ServiceQuota("ebs", "L-7A658B76", "Storage for gp3 volumes, in TiB", 50)
IAM_ROLES = ServiceQuota("iam", "L-FE177D64", "Roles per account", 1000)
NETWORK_LOAD_BALANCERS = ServiceQuota(
    "elasticloadbalancing", "L-69A177A2", "Network Load Balancers per Region", 50
)
APPLICATION_LOAD_BALANCERS = ServiceQuota(
    "elasticloadbalancing", "L-53DA6B97", "Application Load Balancers per Region", 50
)
# fmt: off
_QUOTAS: dict[ServiceQuota, tuple[str, Callable[[Subject, Scope], Usage]]] = {
    ServiceQuota("ec2", "L-0263D0A3", "EC2-VPC Elastic IPs", 5): (types.ELASTIC_IP, _one),
    ServiceQuota("vpc", "L-F678F1CE", "VPCs per Region", 5): (types.VPC, _one),
    ServiceQuota("vpc", "L-A4707A72", "Internet gateways per Region", 5):
        (types.INTERNET_GATEWAY, _one),
    ServiceQuota("vpc", "L-FE5A380F", "NAT gateways per Availability Zone", 5):
        (types.NAT_GATEWAY, _nat_in_zone),
    ServiceQuota("vpc", "L-1B52E74A", "Gateway VPC endpoints per Region", 20):
        (types.VPC_ENDPOINT, _gateway_endpoint),
    ServiceQuota("vpc", "L-7E9ECCDB", "Active VPC peering connections per VPC", 50):
        (types.PEERING, _one_for("vpcId", "peerVpcId")),
    ServiceQuota("vpc", "L-93826ACB", "Routes per route table", 50):
        (types.ROUTE, _one_for("routeTableId")),
    ServiceQuota("vpc", "L-E79EC296", "VPC security groups per Region", 2500):
        (types.SECURITY_GROUP, _one),
    ServiceQuota("vpc", "L-0EA8095F", "Inbound or outbound rules per security group", 60):
        (types.INGRESS_RULE, _one_for("securityGroupId")),
    ServiceQuota("vpc", "L-DF5E4CA3", "Network interfaces per Region", 5000):
        (types.NODE_GROUP, _interfaces),
    ServiceQuota("eks", "L-1194D53C", "Clusters", 100): (types.CLUSTER, _one),
    ServiceQuota("eks", "L-6D54EA21", "Managed node groups per cluster", 30):
        (types.NODE_GROUP, _one_for("clusterName")),
    ServiceQuota("eks", "L-BD136A63", "Nodes per managed node group", 450):
        (types.NODE_GROUP, _nodes),
    ServiceQuota("eks", "L-C56B9FC3", "Access entries per cluster", 3000):
        (types.ACCESS_ENTRY, _one_for("clusterName")),
    GP3_STORAGE: (types.NODE_GROUP, _gp3_tib),
    ServiceQuota("fsx", "L-FD6F2F22", "Lustre Persistent_2 file systems", 100):
        (types.LUSTRE, _lustre_systems),
    ServiceQuota("fsx", "L-8F1B9C74", "Lustre Persistent_2 storage capacity, in GiB", 100_800):
        (types.LUSTRE, _lustre_gib),
    IAM_ROLES: (types.ROLE, _one),
}
# fmt: on
QUOTA_KINDS = sorted({kind for kind, _ in _QUOTAS.values()})


def quota_needs(scope: Scope) -> list[QuotaNeed]:
    """A resource whose share is not known yet is left out."""
    needs = []
    for quota, (kind, usage) in _QUOTAS.items():
        amounts: dict[Hashable, float] = defaultdict(float)
        last_users = {}
        for subject in scope.of_kind(kind):
            with suppress(UnknownValueError):
                for owner, amount in usage(subject, scope):
                    amounts[owner] += amount
                    last_users[owner] = subject
        if amounts:
            owner = max(amounts, key=amounts.__getitem__)
            needs.append(QuotaNeed(quota, amounts[owner], last_users[owner]))
    return needs
