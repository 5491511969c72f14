"""The components of an EKS cluster. Each passes ids and dependencies to the next in a handle."""

from collections.abc import Collection

import pulumi

from rayfleet.aws.propagation import Propagation
from rayfleet.aws.resources import AwsComponent
from rayfleet.render.aws import types
from rayfleet.render.aws.addons import render_addons
from rayfleet.render.aws.cluster import cluster_identifier, render_cluster
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.iam import Identity, render_identity
from rayfleet.render.aws.network import render_network
from rayfleet.render.aws.node_pool import render_node_pool
from rayfleet.render.aws.types import NODE_GROUP
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.storage import StoreSpec


class EksNetwork(AwsComponent):
    """A cluster's VPC, subnets and routes. It creates nothing if the spec names an existing VPC.

    The VPC and the subnets of `kept_zones` are retained on destroy, for retained file systems.
    """

    def __init__(
        self,
        name: str,
        spec: EksSpec,
        *,
        kept_zones: Collection[str] = (),
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        resources, handle = render_network(name, spec, kept_zones)
        super().__init__(name, resources, opts)
        self.handle = self._resolved_handle(handle)
        self.register_outputs({"vpcId": self.handle.vpc_id, "subnetIds": self.handle.subnet_ids})


class EksCluster(AwsComponent):
    """The control plane, its access entries, the node role, and the add-ons that nodes need."""

    kubeconfig: pulumi.Output[str]
    """A kubeconfig that calls the AWS CLI, and so holds no token."""
    identifier: str
    """For the Kubernetes provider's `cluster_identifier`."""

    def __init__(
        self,
        name: str,
        spec: EksSpec,
        *,
        network: NetworkHandle,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        rendered = render_cluster(name, spec, network)
        super().__init__(name, rendered.resources, opts)
        self.handle = self._resolved_handle(rendered.handle)
        self.kubeconfig = self._resolved(rendered.kubeconfig)
        self.identifier = cluster_identifier(name, spec)
        self.register_outputs({"kubeconfig": self.kubeconfig})


class EksNodePool(AwsComponent):
    """A managed node group. Its nodes' pool label is `pool_name`, which defaults to `name`."""

    def __init__(
        self,
        name: str,
        spec: NodePoolSpec,
        *,
        cluster: ClusterHandle,
        network: NetworkHandle,
        pool_name: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        resources = render_node_pool(name, pool_name or name, spec, cluster, network)
        super().__init__(name, resources, opts)
        (self.node_group,) = (self.resources[r.name] for r in resources if r.type == NODE_GROUP)
        self.register_outputs({})


class EksAddons(AwsComponent):
    """The add-ons that need a node: DNS, metrics, node monitoring and the CSI drivers for `stores`.
    Make it depend on a pool without taints."""

    def __init__(
        self,
        name: str,
        spec: EksSpec,
        *,
        cluster: ClusterHandle,
        stores: Collection[StoreSpec] = (),
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, render_addons(name, spec, cluster, stores), opts)
        self.register_outputs({})


class PodIdentity(AwsComponent):
    """An IAM role for one ServiceAccount. Make its pods depend on this, because credentials are
    injected only when a pod is created."""

    def __init__(
        self,
        name: str,
        identity: Identity,
        *,
        cluster: ClusterHandle,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        resources = render_identity(name, identity, cluster)
        super().__init__(name, resources, opts)
        (association,) = (self.resources[r.name] for r in resources if r.type == types.POD_IDENTITY)
        Propagation(f"{name}.propagation", association, pulumi.ResourceOptions(parent=self))
        self.register_outputs({})
