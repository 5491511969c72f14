"""Handles: the ids and dependencies that one AWS component passes to the next.

An id is a string, a late value or, in a component that is used alone, a Pulumi Input. `ready` lists
the resources that a user of the handle must depend on.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rayfleet.spec.aws.eks import EksSpec, ExistingEksSpec
from rayfleet.spec.aws.zones import partition_of


@dataclass(frozen=True, kw_only=True)
class NetworkHandle:
    vpc_id: Any
    cidr: str
    subnet_ids: Mapping[str, Any]
    """The nodes' subnets by zone id, with the default zone first."""
    control_plane_subnet_ids: Sequence[Any] = ()
    route_table_ids: Mapping[str, Any] = field(default_factory=dict)
    """The tables that need routes to a peer: the nodes' by zone id, the control plane's `main`."""
    ready: Sequence[Any] = ()


@dataclass(frozen=True, kw_only=True)
class ClusterHandle:
    name: str
    """The cluster's name in EKS."""
    name_output: Any = None
    """The name as the cluster's output, so that resources which use it are replaced with it."""
    region: str
    version: str
    tags: Mapping[str, str] = field(default_factory=dict)
    protect: bool = False
    permissions_boundary: str | None = None
    """The permissions boundary of every role that is created for the cluster."""
    vpc_id: Any = None
    """The cluster's VPC, for the load balancer controller."""
    security_group_id: Any = None
    """The security group that EKS made for the cluster, for pools and file systems."""
    node_role_arn: Any = None
    """The IAM role of the nodes, for pools."""
    node_role_name: Any = None
    """Its name, for Karpenter."""
    ready: Sequence[Any] = ()

    @property
    def name_input(self) -> Any:
        return self.name if self.name_output is None else self.name_output

    @property
    def partition(self) -> str:
        return partition_of(self.region)


def cluster_handle(name: str, spec: EksSpec) -> ClusterHandle:
    """What the spec says of a new cluster, without the ids that AWS gives it."""
    return ClusterHandle(
        name=spec.name or name,
        region=spec.region,
        version=spec.version,
        tags=spec.tags,
        protect=spec.protect,
        permissions_boundary=spec.permissions_boundary,
    )


def existing_cluster(spec: ExistingEksSpec) -> ClusterHandle:
    return ClusterHandle(
        name=spec.name,
        region=spec.region,
        version=spec.version,
        tags=spec.tags,
        permissions_boundary=spec.permissions_boundary,
        vpc_id=spec.vpc_id,
    )
