"""The renderers of Karpenter's components."""

from collections.abc import Collection, Mapping

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.bundle import NodeShape, Rendered, RenderedComponent
from rayfleet.render.karpenter.aws import render_karpenter_aws
from rayfleet.render.karpenter.controller import karpenter_release
from rayfleet.render.karpenter.pool import KarpenterHandle, render_karpenter_pool
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.operator import ChartSpec


def eks_karpenter(
    name: str,
    pools: Mapping[str, NodePoolSpec],
    *,
    cluster: ClusterHandle,
    network: NetworkHandle,
    origin: FieldPath,
) -> RenderedComponent:
    resources, handle = render_karpenter_aws(name, pools, cluster, network, origin)
    return RenderedComponent(aws=resources, outputs={"handle": handle})


def controller(
    name: str,
    spec: ChartSpec,
    *,
    cluster: ClusterHandle,
    aws: KarpenterHandle,
    pools: Collection[NodeShape],
    origin: FieldPath,
) -> RenderedComponent:
    release = karpenter_release(spec, cluster, aws.queue, pools, origin)
    return RenderedComponent(Rendered(charts=(release,)))


def pool(
    name: str, spec: NodePoolSpec, *, aws: KarpenterHandle | None, pool_name: str, origin: FieldPath
) -> RenderedComponent:
    return RenderedComponent.of(render_karpenter_pool(pool_name, spec, aws, origin))
