"""Karpenter's part of an EKS cluster in AWS."""

from collections.abc import Mapping

import pulumi

from rayfleet.aws.propagation import Propagation
from rayfleet.aws.resources import AwsComponent
from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.karpenter.aws import render_karpenter_aws
from rayfleet.spec.node_pool import NodePoolSpec


class EksKarpenter(AwsComponent):
    """The controller's role and interruption queue, the nodes' instance profile, and the security
    and placement groups of those `pools` that have EFA. `Karpenter` must depend on it."""

    def __init__(
        self,
        name: str,
        pools: Mapping[str, NodePoolSpec],
        *,
        cluster: ClusterHandle,
        network: NetworkHandle,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        resources, handle = render_karpenter_aws(name, pools, cluster, network)
        super().__init__(name, resources, opts)
        (association,) = (self.resources[r.name] for r in resources if r.type == types.POD_IDENTITY)
        Propagation(f"{name}.propagation", association, pulumi.ResourceOptions(parent=self))
        self.handle = self._resolved_handle(handle)
        self.register_outputs({})
