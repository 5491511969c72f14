"""What a cluster's contents stand on: its AWS resources, and the way to its API server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pulumi

from rayfleet.aws.eks import EksAddons, EksCluster, EksNetwork, EksNodePool, PodIdentity
from rayfleet.aws.storage import AwsStore
from rayfleet.aws.team_access import TeamAccess
from rayfleet.checks.steps import control_plane_facts
from rayfleet.deployed import Deployed
from rayfleet.kubernetes.provider import cluster_provider
from rayfleet.render.aws.controllers import is_system_pool
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle, existing_cluster
from rayfleet.render.aws.stack import identities
from rayfleet.render.aws.stores import kept_zones
from rayfleet.render.cluster_view import ClusterView
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.cluster import ExistingClusterSpec

AwsProviders = Callable[[str], pulumi.ProviderResource]
StackOutputs = Callable[[str], pulumi.StackReference]

CLUSTERS_OUTPUT = "clusters"


@dataclass
class Foundation:
    provider: pulumi.ProviderResource
    ready: Sequence[pulumi.Resource] = ()
    """What every Kubernetes object must be created after, and deleted before."""
    cluster: ClusterHandle | None = None
    network: NetworkHandle | None = None
    stores: dict[str, AwsStore] = field(default_factory=dict)
    identities: dict[tuple[str, str], PodIdentity] = field(default_factory=dict)
    """By namespace and ServiceAccount."""
    outputs: dict[str, Any] = field(default_factory=dict)


def lay_foundation(
    view: ClusterView, aws: AwsProviders, stacks: StackOutputs, gate: Sequence[pulumi.Resource] = ()
) -> Foundation:
    """Neither the cluster nor what is on it changes before `gate` has let the edit through."""
    if view.spec.eks:
        base = _eks(view, view.spec.eks, aws(view.spec.eks.region), gate)
    else:
        assert view.spec.existing
        base = existing_foundation(view, view.spec.existing, stacks)
        base.ready = gate
    if cluster := base.cluster:
        for name, store in view.new_stores.items():
            base.stores[name] = AwsStore(
                f"{view.name}.store.{name}",
                store,
                cluster=cluster,
                network=base.network,
                opts=pulumi.ResourceOptions(providers=[aws(cluster.region)]),
            )
        if any(team.members.roles for team in view.teams.values()):
            options = pulumi.ResourceOptions(providers=[aws(cluster.region)])
            TeamAccess(f"{view.name}.teams", view.teams, cluster=cluster, opts=options)
        for identity in identities(view, cluster):
            base.identities[identity.namespace, identity.service_account] = PodIdentity(
                identity.name_in(view.name),
                identity,
                cluster=cluster,
                opts=pulumi.ResourceOptions(providers=[aws(cluster.region)]),
            )
    return base


def _eks(
    view: ClusterView, spec: EksSpec, aws: pulumi.ProviderResource, gate: Sequence[pulumi.Resource]
) -> Foundation:
    def options(*after: pulumi.Resource) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(providers=[aws], depends_on=after)

    kept = kept_zones(view.new_stores.values(), spec.zone_ids[0])
    network = EksNetwork(view.name, spec, kept_zones=kept, opts=options()).handle
    cluster = EksCluster(view.name, spec, network=network, opts=options(*gate))
    upgraded = {view.name: control_plane_facts(view)}
    Deployed(f"{view.name}.kubernetes", upgraded, after=cluster.handle.ready)
    groups = {
        name: EksNodePool(
            f"{view.name}.pool.{name}",
            pool,
            cluster=cluster.handle,
            network=network,
            pool_name=name,
            opts=options(),
        ).node_group
        for name, pool in sorted(view.spec.node_pools.items())
    }
    standing = [
        group for name, group in groups.items() if is_system_pool(view.platform.pools[name])
    ]
    addons = EksAddons(
        view.name,
        spec,
        cluster=cluster.handle,
        stores=view.stores_in_reach(),
        opts=options(*standing),
    )
    provider = cluster_provider(
        view.name,
        identifier=cluster.identifier,
        kubeconfig=cluster.kubeconfig,
        opts=pulumi.ResourceOptions(depends_on=list(cluster.handle.ready)),
    )
    outputs = {
        "name": cluster.handle.name,
        "region": spec.region,
        "version": spec.version,
        "kubeconfig": cluster.kubeconfig,
        "vpcId": network.vpc_id,
        "vpcCidr": network.cidr,
        "subnetIds": network.subnet_ids,
        "nodePools": _pool_summaries(view),
    }
    return Foundation(
        provider, [*groups.values(), addons], cluster.handle, network, outputs=outputs
    )


def existing_foundation(
    view: ClusterView, spec: ExistingClusterSpec, stacks: StackOutputs
) -> Foundation:
    kubeconfig: pulumi.Input[str] | None = spec.kubeconfig
    if spec.stack:
        outputs = stacks(spec.stack).get_output(spec.output or CLUSTERS_OUTPUT)
        kubeconfig = outputs.apply(lambda output: _kubeconfig_in(output, view, spec))
    provider = cluster_provider(
        view.name, identifier=view.name, kubeconfig=kubeconfig, context=spec.context
    )
    return Foundation(provider, cluster=existing_cluster(spec.eks) if spec.eks else None)


def _kubeconfig_in(output: Any, view: ClusterView, spec: ExistingClusterSpec) -> Any:
    """Never None, with which the provider would turn to the ambient kubeconfig."""
    if spec.output:
        if not output:
            raise pulumi.RunError(
                f"Stack {spec.stack} has no output '{spec.output}'. Deploy it first, or correct "
                f"rayfleet:clusters.{view.name}.existing.output."
            )
        return pulumi.Output.json_dumps(output) if isinstance(output, dict) else output
    clusters = output if isinstance(output, dict) else {}
    if view.name not in clusters:
        raise pulumi.RunError(
            f"Stack {spec.stack} has created no cluster '{view.name}' "
            f"(it has: {', '.join(sorted(clusters)) or 'none'}). Deploy it first, and give the "
            "cluster the same name in both stacks."
        )
    theirs = clusters[view.name]["nodePools"]
    for name, ours in _pool_summaries(view).items():
        if theirs.get(name) != ours:
            pulumi.log.warn(
                f"Pool {name} is described here as {ours}, but stack {spec.stack} has "
                f"{theirs.get(name, 'no such pool')}, so the checks judge other nodes than there "
                "are. Copy its nodePools."
            )
    return clusters[view.name]["kubeconfig"]


def _pool_summaries(view: ClusterView) -> dict[str, str]:
    pools = sorted(view.spec.node_pools.items())
    return {name: f"up to {pool.max} x {pool.instance_type}" for name, pool in pools}
