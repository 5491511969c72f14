"""The VPC, its subnets and their routes."""

from collections.abc import Collection

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.address_plan import range_problems
from rayfleet.render.aws.handles import NetworkHandle
from rayfleet.render.aws.layout import vpc_range, zone_ranges
from rayfleet.render.aws.peering import PeeredVpc, add_peering
from rayfleet.render.aws.resources import Resources
from rayfleet.render.bundle import AwsResource, Data
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.aws.network import PeerSpec
from rayfleet.spec.problems import SpecError

_ANYWHERE = "0.0.0.0/0"


def render_network(
    name: str, spec: EksSpec, kept_zones: Collection[str] = (), origin: FieldPath = ()
) -> tuple[list[AwsResource], NetworkHandle]:
    """The VPC's resources and its handle. The VPC and the subnets of `kept_zones` are retained on
    destroy, because a retained file system lives in them."""
    if problems := [problem.under(*origin) for problem in range_problems(name, spec)]:
        raise SpecError(problems)
    cidr = vpc_range(name, spec)
    if existing := spec.network.existing:
        ids = {zone: existing.subnets[zone].id for zone in spec.zone_ids}
        return [], NetworkHandle(vpc_id=existing.id, cidr=cidr, subnet_ids=ids)

    vpc = _Vpc(Resources(name, spec.tags, (*origin, "network")), spec, cidr, kept_zones)
    public = vpc.public_subnets()
    nat_zones = sorted(spec.zone_ids) if spec.network.nat == "perZone" else spec.zone_ids[:1]
    gateways = {zone: vpc.nat_gateway(zone, public[zone]) for zone in nat_zones}
    private = {
        zone: vpc.private_subnet(zone, gateways.get(zone) or gateways[spec.zone_ids[0]])
        for zone in sorted(spec.zone_ids)
    }
    vpc.s3_endpoint()
    for peer_name, peer in sorted(spec.network.peers.items()):
        vpc.peering(peer_name, peer)
    handle = NetworkHandle(
        vpc_id=vpc.vpc.ref(),
        cidr=cidr,
        subnet_ids={zone: private[zone].ref() for zone in spec.zone_ids},
        control_plane_subnet_ids=[vpc.control_plane_subnet(z).ref() for z in sorted(spec.zone_ids)],
        route_table_ids=vpc.route_table_ids(),
        ready=[resource.whole for resource in vpc.routing],
    )
    return vpc.resources.made, handle


class _Vpc:
    def __init__(
        self, resources: Resources, spec: EksSpec, cidr: str, kept_zones: Collection[str]
    ) -> None:
        self.resources, self._spec, self._cidr, self._kept = resources, spec, cidr, kept_zones
        self.routing: list[AwsResource] = []
        self.private_tables: dict[str, AwsResource] = {}
        self.vpc = resources.add(
            types.VPC,
            "vpc",
            {"cidrBlock": cidr, "enableDnsSupport": True, "enableDnsHostnames": True},
            protect=spec.protect,
            retain=bool(kept_zones),
        )

    def public_subnets(self) -> dict[str, AwsResource]:
        gateway = self.resources.add(types.INTERNET_GATEWAY, "internet", {"vpcId": self.vpc.ref()})
        table = self._table("public", {"gatewayId": gateway.ref()})
        subnets = {}
        for zone in sorted(self._spec.zone_ids):
            cidr = zone_ranges(self._cidr, zone).public
            subnets[zone] = self._subnet("public", zone, cidr, {"kubernetes.io/role/elb": "1"})
            self._associate(f"public.{zone}", subnets[zone], table)
        return subnets

    def nat_gateway(self, zone: str, subnet: AwsResource) -> AwsResource:
        # The internet gateway cannot be detached while an address is mapped through it.
        internet = self.routing[:1]
        add = self.resources.add
        address = add(types.ELASTIC_IP, f"nat.{zone}.address", {"domain": "vpc"}, after=internet)
        inputs = {"allocationId": address.ref(), "subnetId": subnet.ref()}
        return add(types.NAT_GATEWAY, f"nat.{zone}", inputs, after=internet)

    def private_subnet(self, zone: str, nat: AwsResource) -> AwsResource:
        cidr = zone_ranges(self._cidr, zone).private
        tags = {"kubernetes.io/role/internal-elb": "1"}
        subnet = self._subnet("private", zone, cidr, tags, retain=zone in self._kept)
        table = self._table(f"private.{zone}", {"natGatewayId": nat.ref()})
        self.private_tables[zone] = table
        self._associate(f"private.{zone}", subnet, table)
        return subnet

    def control_plane_subnet(self, zone: str) -> AwsResource:
        """A subnet without pods, which could use up the addresses that an EKS upgrade needs."""
        return self._subnet("control-plane", zone, zone_ranges(self._cidr, zone).control_plane, {})

    def s3_endpoint(self) -> None:
        """A gateway endpoint keeps images and data sets off the NAT, which charges by the byte."""
        inputs = {
            "vpcId": self.vpc.ref(),
            "serviceName": f"com.amazonaws.{self._spec.region}.s3",
            "vpcEndpointType": "Gateway",
            "routeTableIds": [table.ref() for table in self.private_tables.values()],
        }
        self.routing.append(self.resources.add(types.VPC_ENDPOINT, "s3-endpoint", inputs))

    def route_table_ids(self) -> Data:
        """The control plane's subnets have no table of their own, so they use the main one."""
        of_nodes = {zone: table.ref() for zone, table in self.private_tables.items()}
        return of_nodes | {"main": self.vpc.ref("mainRouteTableId")}

    def peering(self, name: str, peer: PeerSpec) -> None:
        parent, region = self.resources, self._spec.region
        resources = Resources(
            f"{parent.instance}.peer.{name}",
            parent.tags,
            (*parent.origin, "peers", name),
            parent.made,
        )
        tables = {table: table for table in peer.route_table_ids}
        self.routing += add_peering(
            resources,
            PeeredVpc("own", region, self.vpc.ref(), self._cidr, self.route_table_ids()),
            PeeredVpc("peer", peer.region or region, peer.vpc_id, peer.cidr, tables),
        )

    def _subnet(
        self, kind: str, zone: str, cidr: str, tags: Data, *, retain: bool = False
    ) -> AwsResource:
        inputs = {"vpcId": self.vpc.ref(), "availabilityZoneId": zone, "cidrBlock": cidr}
        return self.resources.add(
            types.SUBNET, f"{kind}.{zone}", inputs | {"tags": tags}, retain=retain
        )

    def _table(self, role: str, target: Data) -> AwsResource:
        add = self.resources.add
        table = add(types.ROUTE_TABLE, f"{role}.routes", {"vpcId": self.vpc.ref()})
        route = {"routeTableId": table.ref(), "destinationCidrBlock": _ANYWHERE, **target}
        self.routing.append(add(types.ROUTE, f"{role}.default-route", route))
        return table

    def _associate(self, role: str, subnet: AwsResource, table: AwsResource) -> None:
        inputs = {"subnetId": subnet.ref(), "routeTableId": table.ref()}
        self.routing.append(
            self.resources.add(types.ROUTE_TABLE_ASSOCIATION, f"{role}.association", inputs)
        )
