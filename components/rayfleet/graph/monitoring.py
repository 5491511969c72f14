"""The monitoring nodes of a stack's clusters. No other node depends on them."""

from collections.abc import Mapping

from rayfleet.graph import primitives
from rayfleet.graph.cluster import ClusterNodes
from rayfleet.graph.monitoring_view import MonitoringView
from rayfleet.graph.node import Node
from rayfleet.render.components import cluster as render
from rayfleet.render.monitoring.remote_write import prometheus_identities


def monitoring_nodes(view: MonitoringView, clusters: Mapping[str, ClusterNodes]) -> dict[str, Node]:
    """By cluster. Those that write to a central Prometheus take its address from that node."""
    home = view.central.cluster if view.central else None
    central = _node(view, clusters[home], None) if home else None
    nodes = {
        name: central if name == home else _node(view, cluster, central)
        for name, cluster in clusters.items()
    }
    return {name: node for name, node in nodes.items() if node}


def _node(view: MonitoringView, cluster: ClusterNodes, central: Node | None) -> Node | None:
    spec, base = cluster.view.monitoring, cluster.infrastructure
    if spec is None:
        return None
    watched = view.watched(cluster.view)
    if spec.elsewhere:
        return primitives.external(render.monitoring, base.provider, (), spec=spec, watched=watched)
    is_deployed = central and central.type != primitives.EXTERNAL
    args = {
        "spec": spec,
        "watched": watched,
        "secrets": primitives.SECRETS,
        "central_address": central.output("central_address") if central and is_deployed else None,
        "private_from": view.private_from(),
    }
    return cluster.node(
        "Monitoring",
        render.monitoring,
        args,
        namespaces=[spec.operator.namespace],
        after=[*cluster.addons, *map(base.role_of, prometheus_identities(spec))],
    )
