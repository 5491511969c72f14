"""All that one cluster of a stack needs on AWS, in the order in which `compose` registers it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rayfleet.render.aws.addons import render_addons
from rayfleet.render.aws.cluster import render_cluster
from rayfleet.render.aws.controllers import (
    autoscaler_identity,
    is_system_pool,
    load_balancer_identity,
)
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle, existing_cluster
from rayfleet.render.aws.iam import Identity, render_identity
from rayfleet.render.aws.network import render_network
from rayfleet.render.aws.node_pool import render_node_pool
from rayfleet.render.aws.stores import StoreIds, kept_zones, render_store
from rayfleet.render.aws.team_access import render_team_access
from rayfleet.render.bundle import AwsResource
from rayfleet.render.cluster_view import ClusterView
from rayfleet.render.monitoring.remote_write import prometheus_identities
from rayfleet.render.storage.access import workload_identities
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.problems import Problem


@dataclass
class RenderedAws:
    cluster: ClusterHandle
    network: NetworkHandle | None = None
    resources: list[AwsResource] = field(default_factory=list)
    store_ids: dict[str, StoreIds] = field(default_factory=dict)


def render_aws(view: ClusterView) -> RenderedAws | None:
    spec = view.spec.aws
    if spec is None:
        return None
    aws = _eks(view, spec) if isinstance(spec, EksSpec) else RenderedAws(existing_cluster(spec))
    for name, store in view.new_stores.items():
        resources, aws.store_ids[name] = render_store(
            f"{view.name}.store.{name}", store, aws.cluster, aws.network, ("storage", name)
        )
        aws.resources += resources
    aws.resources += render_team_access(f"{view.name}.teams", view.teams, aws.cluster)
    for identity in identities(view, aws.cluster):
        aws.resources += render_identity(identity.name_in(view.name), identity, aws.cluster)
    return aws


def identities(view: ClusterView, cluster: ClusterHandle) -> list[Identity]:
    found = workload_identities(view, cluster)
    found += prometheus_identities(view.monitoring)
    if view.autoscaler:
        found.append(autoscaler_identity(cluster, (*view.origin, "autoscaler")))
    if view.load_balancer_controller:
        found.append(load_balancer_identity(cluster, (*view.origin, "loadBalancerController")))
    return found


def system_pool_problems(view: ClusterView) -> Iterator[Problem]:
    if view.spec.eks and not any(map(is_system_pool, view.platform.pools.values())):
        yield Problem(
            (*view.origin, "nodePools"),
            "No pool without taints has a min of 1 or more, so DNS, the autoscaler and the "
            "operators would have no node to start on.",
            "Add one, such as `system: {instanceType: m7i.xlarge, min: 2, max: 3}`.",
        )


def _eks(view: ClusterView, spec: EksSpec) -> RenderedAws:
    origin = (*view.origin, "eks")
    kept = kept_zones(view.new_stores.values(), spec.zone_ids[0])
    resources, network = render_network(view.name, spec, kept, origin)
    cluster = render_cluster(view.name, spec, network, origin)
    resources += cluster.resources
    for name, pool in sorted(view.spec.node_pools.items()):
        at = (*view.origin, "nodePools", name)
        resources += render_node_pool(
            f"{view.name}.pool.{name}", name, pool, cluster.handle, network, at
        )
    resources += render_addons(view.name, spec, cluster.handle, view.stores_in_reach(), origin)
    return RenderedAws(cluster.handle, network, resources)
