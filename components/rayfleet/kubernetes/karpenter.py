"""Karpenter's controller, and a node pool as a NodePool."""

from collections.abc import Collection

import pulumi

from rayfleet.kubernetes.charts import register_chart
from rayfleet.kubernetes.objects import KubernetesComponent, checked_name
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.bundle import NodeShape
from rayfleet.render.karpenter.controller import karpenter_release
from rayfleet.render.karpenter.pool import KarpenterHandle, render_karpenter_pool
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.values import Name


class Karpenter(KubernetesComponent):
    """The controller, on the steady ones among `pools`. `aws` is `EksKarpenter`'s handle."""

    def __init__(
        self,
        name: str,
        spec: ChartSpec,
        *,
        cluster: ClusterHandle,
        aws: KarpenterHandle,
        pools: Collection[NodeShape] = (),
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, opts)
        if spec.install:
            release = karpenter_release(spec, cluster, aws.queue, pools)
            register_chart(name, release, self._child_options())
        self.register_outputs({})


class KarpenterPool(KubernetesComponent):
    """A NodePool, and an EC2NodeClass unless the spec names a node class. Its deletion waits for
    its instances, so make it depend on the controller, and workloads on it."""

    def __init__(
        self,
        name: str,
        spec: NodePoolSpec,
        *,
        aws: KarpenterHandle | None = None,
        pool_name: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, opts)
        pool_name = checked_name(pool_name or name, Name)
        self._register_in_order(render_karpenter_pool(pool_name, spec, aws))
        self.register_outputs({})
