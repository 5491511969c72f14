"""The nodes of Karpenter on one cluster: its controller, and then its pools."""

from collections.abc import Iterator

from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.infrastructure import Infrastructure
from rayfleet.graph.node import Node, OutputOf, present
from rayfleet.render.components import karpenter as render
from rayfleet.render.karpenter.pool import KarpenterHandle


def karpenter_nodes(view: ClusterView, base: Infrastructure) -> Iterator[Node]:
    if view.spec.existing and view.spec.has_own_nodes:
        return  # They belong to the stack that created the cluster.
    in_aws = base.karpenter
    aws: OutputOf | KarpenterHandle | None = (
        in_aws.output("handle") if in_aws else _existing_handle(view)
    )
    after = [*base.ready, *present(in_aws)]
    if spec := view.karpenter:
        pools = view.platform.pools.values()
        args = {"spec": spec, "cluster": base.handle, "aws": aws, "pools": pools}
        origin = (*view.origin, "karpenter")
        chart = Node("Karpenter", view.name, args, render.controller, base.provider, after, origin)
        yield chart
        after = [*after, chart]
    for name, pool in view.spec.karpenter_pools.items():
        yield Node(
            "KarpenterPool",
            f"{view.name}.pool.{name}",
            {"spec": pool, "aws": aws, "pool_name": name},
            render.pool,
            base.provider,
            after,
            (*view.origin, "nodePools", name),
        )


def _existing_handle(view: ClusterView) -> KarpenterHandle | None:
    spec, eks = view.spec.karpenter, view.spec.aws
    if not (spec and spec.node_role):
        return None
    tags = spec.discovery_tags or {"karpenter.sh/discovery": eks.name or "" if eks else ""}
    return KarpenterHandle(role=spec.node_role, discovery_tags=tags, tags=eks.tags if eks else {})
