"""The nodes that equip a cluster: its storage class, device plugins and AWS controllers."""

from collections.abc import Iterator
from typing import Any

from rayfleet.graph import primitives
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.infrastructure import Infrastructure
from rayfleet.graph.karpenter import karpenter_nodes
from rayfleet.graph.node import Node, Renderer
from rayfleet.render.aws.addons import EBS_DRIVER, later_addons
from rayfleet.render.aws.controllers import autoscaler_identity, load_balancer_identity
from rayfleet.render.aws.viewers import render_viewer_access
from rayfleet.render.components import cluster as render
from rayfleet.render.gpu.efa import with_regional_image
from rayfleet.render.storage.volumes import default_storage_class


def addon_nodes(view: ClusterView, base: Infrastructure) -> Iterator[Node]:
    def node(component: str, renderer: Renderer, key: str, *after: Node, **args: Any) -> Node:
        depends_on, origin = [*base.ready, *after], (*view.origin, key)
        return Node(component, view.name, args, renderer, base.provider, depends_on, origin)

    if eks := view.spec.eks:
        origin = (*view.origin, "eks")
        classes = [default_storage_class(origin)] if EBS_DRIVER in later_addons(eks) else []
        for manifest in (*classes, *render_viewer_access(eks, origin)):
            yield primitives.bare_object(manifest, base.provider, base.ready)
    pools = {"pools": view.spec.node_pools, "own_nodes": view.spec.has_own_nodes}
    if spec := view.nvidia_device_plugin:
        yield node(
            "NvidiaDevicePlugin", render.nvidia_plugin, "nvidiaDevicePlugin", spec=spec, **pools
        )
    if spec := view.efa_device_plugin:
        spec = with_regional_image(spec, base.aws.region) if base.aws else spec
        yield node("EfaDevicePlugin", render.efa_plugin, "efaDevicePlugin", spec=spec, **pools)
    if base.aws and (spec := view.autoscaler):
        yield node(
            "ClusterAutoscaler",
            render.cluster_autoscaler,
            "autoscaler",
            base.role_of(autoscaler_identity(base.aws)),
            spec=spec,
            cluster=base.handle,
            pools=view.platform.pools.values(),
        )
    if base.aws and (spec := view.load_balancer_controller):
        yield node(
            "LoadBalancerController",
            render.load_balancer_controller,
            "loadBalancerController",
            base.role_of(load_balancer_identity(base.aws)),
            spec=spec,
            cluster=base.handle,
            vpc_id=base.vpc_id,
        )
    if spec := view.envoy_gateway:
        yield node("EnvoyGateway", render.envoy_gateway, "envoyGateway", spec=spec)
    yield from karpenter_nodes(view, base)


def eks_addons(view: ClusterView, base: Infrastructure) -> Node | None:
    """EKS's add-ons take room on the nodes, also where another stack created the cluster."""
    if not view.spec.has_own_nodes:
        return None
    stores = view.stores_in_reach()
    return primitives.external(
        render.eks_addons, base.provider, view.origin, spec=view.spec.eks, stores=stores
    )
