"""Specs for an EKS cluster: one that rayfleet creates, or an existing one."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.aws.network import NetworkSpec
from rayfleet.spec.aws.values import (
    EksName,
    Ipv4Cidr,
    KeyArn,
    KubernetesVersion,
    PolicyArn,
    PrincipalArn,
    Tags,
    id_of,
    is_private,
    is_service_range,
    overlap,
)
from rayfleet.spec.aws.zones import (
    Region,
    ZoneId,
    partition_of,
    unknown_region,
    usable_zones,
    zone_problems,
)
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import Text, matching

LogType = Literal["api", "audit", "authenticator", "controllerManager", "scheduler"]
RepositoryArn = Annotated[
    str,
    matching(
        r"arn:[\w-]+:ecr:[\w-]+:\d{12}:repository/[\w./*-]+",
        "repository ARN",
        "Write it like arn:aws:ecr:us-east-1:111122223333:repository/docker.io/*.",
    ),
]
AddonName = Annotated[str, matching(r"[a-z0-9][\w-]{0,99}", "add-on name", "Use EKS's name.")]

_USUAL_LOGS: list[LogType] = ["api", "audit", "authenticator"]
_RETENTION_DAYS = (1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653)
_MAX_PUBLIC_RANGES = 40
# AWS allows 50, and rayfleet and EKS add their own.
_MAX_TAGS = 30


class EndpointSpec(Spec):
    public: bool = True
    """False leaves only the address inside the VPC, which Pulumi must then be able to reach. For a
    new VPC, name the one where it runs under `network.peers`."""
    public_from: list[Ipv4Cidr] = Field(default_factory=list, max_length=_MAX_PUBLIC_RANGES)
    """The ranges that may call the public address. Left out, anyone may try."""
    private_from: list[Ipv4Cidr] = Field(default_factory=list)
    """Peered or VPN ranges that may call the private address. Nodes always may."""

    def problems(self) -> Iterator[Problem]:
        if self.public_from and not self.public:
            yield Problem(("publicFrom",), "There is no public address.", "Use privateFrom.")
        for index, cidr in enumerate(self.public_from):
            if is_private(cidr):
                yield Problem(
                    ("publicFrom", index),
                    f"No call from the private range {cidr} reaches a public address.",
                    "Give the public address that it leaves by, or move it to privateFrom.",
                )


class AddonSpec(Spec):
    install: bool = True
    """False leaves out an add-on that rayfleet would install."""
    version: Text | None = None
    """Such as `v1.20.4-eksbuild.1`. Left out, EKS's default when it is first installed."""
    configuration: Freeform = Field(default_factory=dict)
    """Configuration values, merged over those that rayfleet sets."""


class ExistingEksSpec(Spec):
    name: EksName
    """The cluster's name in EKS."""
    region: Region
    """Its region."""
    version: KubernetesVersion
    """Its Kubernetes version, which the autoscaler must match."""
    tags: Tags = Field(default_factory=dict, max_length=_MAX_TAGS)
    """Tags for the roles and buckets that rayfleet creates for it."""
    vpc_id: Annotated[str, id_of("vpc", "VPC")] | None = None
    """Its VPC, which the load balancer controller needs."""
    permissions_boundary: PolicyArn | None = None
    """The policy that caps every role that rayfleet creates for it."""


class EksSpec(Spec):
    name: EksName | None = None
    """The cluster's name in EKS, unique in the account and region. Left out, its name here."""
    region: Region
    """The AWS region."""
    version: KubernetesVersion
    """The Kubernetes version. Raise it by one at a time."""
    admin_roles: list[PrincipalArn] = Field(min_length=1)
    """IAM roles with full access to Kubernetes. The role that runs Pulumi must be among them."""
    viewer_roles: list[PrincipalArn] = Field(default_factory=list)
    """IAM roles that may read workloads, nodes, volumes and Ray and Volcano objects, but no
    Secrets."""
    preview_roles: list[PrincipalArn] = Field(default_factory=list)
    """IAM roles that run previews. They change nothing and read everything, Secrets too, which
    is where Helm keeps its releases."""
    permissions_boundary: PolicyArn | None = None
    """The policy that caps every role that rayfleet creates for the cluster. A deploy role of
    `rayfleet:bootstrap` can create none without its environment's."""
    zones: list[ZoneId] | None = None
    """Zone ids. The first is where pools, file systems and a single NAT go by default, so add new
    ones at the end. Left out, the region's first two, or those of an existing VPC's subnets."""
    network: NetworkSpec = Field(default_factory=NetworkSpec)
    """The VPC."""
    service_cidr: Ipv4Cidr | None = None
    """The range of Service addresses. A change replaces the cluster. Left out, 172.20.0.0/16, or
    10.100.0.0/16 where the VPC is in the way."""
    endpoint: EndpointSpec = Field(default_factory=EndpointSpec)
    """Who can reach the Kubernetes API."""
    kms_key_arn: KeyArn | None = None
    """Your own key for the cluster's data. Left out, rayfleet creates one."""
    pull_through_repositories: list[RepositoryArn] = Field(default_factory=list)
    """ECR repositories that the nodes may create and fill through a pull-through cache, as ARN
    patterns. Those of the cluster's `imageMirror` are added."""
    logs: list[LogType] = Field(default=_USUAL_LOGS)
    """The control plane logs that go to CloudWatch."""
    log_retention_days: int = 90
    """How long CloudWatch keeps them."""
    addons: dict[AddonName, AddonSpec] = Field(default_factory=dict)
    """Settings for the EKS add-ons that rayfleet installs, and further ones."""
    tags: Tags = Field(default_factory=dict, max_length=_MAX_TAGS)
    """Tags for every resource and instance. A change rolls the nodes."""
    protect: bool = False
    """True makes Pulumi refuse to delete or replace the cluster, its key, its VPC and its stores,
    and makes EKS refuse to delete the cluster."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the inputs of `aws.eks.Cluster`."""

    @property
    def zone_ids(self) -> list[str]:
        if self.zones is not None:
            return self.zones
        vpc = self.network.existing
        return sorted(vpc.subnets) if vpc else usable_zones(self.region)[:2]

    def problems(self) -> Iterator[Problem]:
        yield from self._zone_problems()
        yield from self._peer_problems()
        roles = [("adminRoles", *item) for item in enumerate(self.admin_roles)]
        roles += (("viewerRoles", *item) for item in enumerate(self.viewer_roles))
        roles += (("previewRoles", *item) for item in enumerate(self.preview_roles))
        seen = set()
        for key, index, arn in roles:
            if arn in seen:
                yield Problem((key, index), f"{arn} is listed twice.", "Keep one.")
            seen.add(arn)
        if self.service_cidr and not is_service_range(self.service_cidr):
            yield Problem(
                ("serviceCidr",),
                f"EKS refuses the service range {self.service_cidr}.",
                "Use a /12 to /24 inside 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16.",
            )
        if self.log_retention_days not in _RETENTION_DAYS:
            yield Problem(
                ("logRetentionDays",),
                f"CloudWatch has no retention of {self.log_retention_days} days.",
                f"Allowed: {', '.join(map(str, _RETENTION_DAYS))}.",
            )
        if self.kms_key_arn and self.kms_key_arn.split(":")[3] != self.region:
            yield Problem(
                ("kmsKeyArn",), f"The key is not in {self.region}.", "Use a key of that region."
            )

    def _peer_problems(self) -> Iterator[Problem]:
        for name, peer in sorted(self.network.peers.items()):
            if peer.region and partition_of(peer.region) != partition_of(self.region):
                message = f"AWS peers no VPC in {self.region} with one in {peer.region}."
                yield Problem(("network", "peers", name, "region"), message, "Use a VPN.")
        ranges = sorted(peer.cidr for peer in self.network.peers.values())
        admitted = any(overlap(a, b) for a in ranges for b in self.endpoint.private_from)
        if ranges and not self.endpoint.public and not admitted:
            yield Problem(
                ("endpoint", "privateFrom"),
                "The private endpoint admits none of network.peers, so Pulumi cannot call it.",
                f"Add the range where Pulumi runs, such as {ranges[0]}.",
            )

    def _zone_problems(self) -> Iterator[Problem]:
        vpc = self.network.existing
        if self.zones is None and not vpc and not usable_zones(self.region):
            yield unknown_region(self.region)
            return
        at = ("network", "existing", "subnets") if vpc and self.zones is None else ("zones",)
        yield from (problem.under(*at) for problem in zone_problems(self.region, self.zone_ids))
        for zone in self.zone_ids:
            if vpc and zone not in vpc.subnets:
                yield Problem(
                    at, f"Zone {zone} has no subnet.", "Add one under network.existing.subnets."
                )
