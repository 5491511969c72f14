"""The nodes of a new EKS cluster: its network, control plane, node groups and add-ons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.graph import primitives
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.facts import control_plane_facts
from rayfleet.graph.node import Dependency, Node, Renderer
from rayfleet.render.aws.stores import kept_zones
from rayfleet.render.components import aws as render
from rayfleet.render.node_terms import is_system_pool
from rayfleet.spec.aws.eks import EksSpec


@dataclass(frozen=True)
class Eks:
    """The nodes of an EKS cluster that the stack creates."""

    network: Node
    cluster: Node
    upgrade_guard: Node
    pools: dict[str, Node]
    addons: Node


def eks_nodes(view: ClusterView, spec: EksSpec, guard: Node) -> Eks:
    def node(
        component: str,
        renderer: Renderer,
        after: Sequence[Dependency] = (),
        name: str = view.name,
        origin: FieldPath = (*view.origin, "eks"),
        **args: Any,
    ) -> Node:
        provider = primitives.aws_provider(spec.region)
        return Node(component, name, args, renderer, provider, after, origin)

    kept = kept_zones(view.new_stores.values(), spec.zone_ids[0])
    network = node("EksNetwork", render.network, spec=spec, kept_zones=kept)
    cluster = node(
        "EksCluster", render.cluster, [guard], spec=spec, network=network.output("handle")
    )
    upgrade_guard = primitives.deployed(
        f"{view.name}.kubernetes",
        {view.name: control_plane_facts(view)},
        [cluster.output("handle", "ready")],
    )
    pools = {
        name: node(
            "EksNodePool",
            render.node_pool,
            name=f"{view.name}.pool.{name}",
            origin=(*view.origin, "nodePools", name),
            spec=pool,
            cluster=cluster.output("handle"),
            network=network.output("handle"),
            pool_name=name,
        )
        for name, pool in view.spec.node_groups.items()
    }
    system = (pool for name, pool in pools.items() if is_system_pool(view.platform.pools[name]))
    addons = node(
        "EksAddons",
        render.addons,
        [pool.output("node_group") for pool in system],
        spec=spec,
        cluster=cluster.output("handle"),
        stores=view.stores_in_reach(),
    )
    return Eks(network, cluster, upgrade_guard, pools, addons)
