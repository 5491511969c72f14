"""The renderers of the components in `rayfleet.aws`."""

from collections.abc import Collection, Mapping

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.addons import render_addons
from rayfleet.render.aws.bootstrap import render_bootstrap
from rayfleet.render.aws.cluster import render_cluster
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.iam import Identity, render_identity
from rayfleet.render.aws.network import render_network
from rayfleet.render.aws.node_pool import render_node_pool
from rayfleet.render.aws.stores import render_store
from rayfleet.render.aws.team_access import render_team_access
from rayfleet.render.bundle import RenderedComponent
from rayfleet.spec.aws.bootstrap import BootstrapSpec
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.storage import StoreSpec
from rayfleet.spec.teams.team import TeamSpec


def bootstrap(name: str, spec: BootstrapSpec, *, origin: FieldPath) -> RenderedComponent:
    return RenderedComponent(aws=render_bootstrap(name, spec, origin).resources)


def network(
    name: str, spec: EksSpec, *, kept_zones: Collection[str], origin: FieldPath
) -> RenderedComponent:
    resources, handle = render_network(name, spec, kept_zones, origin)
    return RenderedComponent(aws=resources, outputs={"handle": handle})


def cluster(
    name: str, spec: EksSpec, *, network: NetworkHandle, origin: FieldPath
) -> RenderedComponent:
    rendered = render_cluster(name, spec, network, origin)
    return RenderedComponent(aws=rendered.resources, outputs={"handle": rendered.handle})


def node_pool(
    name: str,
    spec: NodePoolSpec,
    *,
    cluster: ClusterHandle,
    network: NetworkHandle,
    pool_name: str,
    origin: FieldPath,
) -> RenderedComponent:
    return RenderedComponent(aws=render_node_pool(name, pool_name, spec, cluster, network, origin))


def addons(
    name: str,
    spec: EksSpec,
    *,
    cluster: ClusterHandle,
    stores: Collection[StoreSpec],
    origin: FieldPath,
) -> RenderedComponent:
    return RenderedComponent(aws=render_addons(name, spec, cluster, stores, origin))


def pod_identity(
    name: str, identity: Identity, *, cluster: ClusterHandle, **_: object
) -> RenderedComponent:
    return RenderedComponent(aws=render_identity(name, identity, cluster))


def store(
    name: str,
    spec: StoreSpec,
    *,
    cluster: ClusterHandle,
    network: NetworkHandle | None,
    origin: FieldPath,
) -> RenderedComponent:
    resources, ids = render_store(name, spec, cluster, network, origin)
    return RenderedComponent(aws=resources, outputs={"ids": ids})


def team_access(
    name: str, teams: Mapping[str, TeamSpec], *, cluster: ClusterHandle, **_: object
) -> RenderedComponent:
    return RenderedComponent(aws=render_team_access(name, teams, cluster))
