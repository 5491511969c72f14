"""The nodes that a cluster's contents need first: its AWS resources and its Kubernetes provider."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.graph import primitives
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.eks import Eks, eks_nodes
from rayfleet.graph.node import Call, Dependency, Node, OutputOf, Renderer, present
from rayfleet.graph.storage import workload_identities
from rayfleet.graph.workloads import StackOutput
from rayfleet.render.aws.controllers import (
    autoscaler_identity,
    load_balancer_identity,
)
from rayfleet.render.aws.handles import ClusterHandle, cluster_handle, existing_cluster
from rayfleet.render.aws.iam import Identity
from rayfleet.render.aws.layout import vpc_range
from rayfleet.render.components import aws as render
from rayfleet.render.components.fleet import peering
from rayfleet.render.components.karpenter import eks_karpenter
from rayfleet.render.karmada.peering import PeerSide, without_api_rule
from rayfleet.render.monitoring.remote_write import prometheus_identities
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.cluster import ExistingClusterSpec
from rayfleet.spec.karmada.section import CONTROL_PLANE

CLUSTERS_OUTPUT = "clusters"


@dataclass(frozen=True)
class Infrastructure:
    view: ClusterView
    guard: Node
    """The stack's `Deployed`. The cluster and all on it depend on it, so it can refuse an edit."""
    host: "Infrastructure | None" = None
    """That of Karmada's host, where the stack peers this cluster's VPC with it."""
    host_calls_api: bool = False
    """It is a push member, so the peering opens its API server to the host's VPC."""

    @cached_property
    def eks(self) -> Eks | None:
        spec, host = self.view.spec.eks, self.host and self.host.view
        if spec and host and host.spec.eks and self.host_calls_api:
            spec = without_api_rule(spec, vpc_range(host.name, host.spec.eks))
        return eks_nodes(self.view, spec, self.guard) if spec else None

    @cached_property
    def peering(self) -> Node | None:
        host, name = self.host, self.view.name
        if not (host and host.aws):
            return None
        args = {
            "host": Call(PeerSide, {"cluster": host.handle, "network": host.network}),
            "member": Call(PeerSide, {"cluster": self.handle, "network": self.network}),
            "open_api": self.host_calls_api,
        }
        provider, origin = primitives.aws_provider(host.aws.region), ("karmada", "members", name)
        return Node("FleetPeering", f"{CONTROL_PLANE}.{name}", args, peering, provider, (), origin)

    @cached_property
    def provider(self) -> Node:
        if self.eks is None:
            assert self.view.spec.existing
            return existing_provider(self.view, self.view.spec.existing)
        cluster = self.eks.cluster
        # The provider tries its cluster only once, so every route to it must be there by then.
        routes = self.eks.network.output("handle", "ready")
        return primitives.kubernetes_provider(
            self.view.name,
            cluster.output("identifier"),
            cluster.output("kubeconfig"),
            depends_on=[cluster.output("handle", "ready"), routes, *present(self.peering)],
        )

    @cached_property
    def ready(self) -> list[Dependency]:
        """What every Kubernetes object is created after, and deleted before."""
        if self.eks is None:
            return [self.guard]
        return [*(pool.output("node_group") for pool in self.eks.pools.values()), self.eks.addons]

    @cached_property
    def aws(self) -> ClusterHandle | None:
        """What the stack file says of the EKS cluster, without the ids that AWS gives it."""
        spec = self.view.spec.aws
        if isinstance(spec, EksSpec):
            return cluster_handle(self.view.name, spec)
        return existing_cluster(spec) if spec else None

    @property
    def handle(self) -> OutputOf | ClusterHandle | None:
        return self.eks.cluster.output("handle") if self.eks else self.aws

    @property
    def network(self) -> OutputOf | None:
        return self.eks.network.output("handle") if self.eks else None

    @property
    def vpc_id(self) -> Any:
        if self.eks:
            return self.eks.cluster.output("handle", "vpc_id")
        return self.aws and self.aws.vpc_id

    @cached_property
    def stores(self) -> dict[str, Node]:
        return {
            name: self._aws_node(
                "AwsStore",
                render.store,
                f"{self.view.name}.store.{name}",
                ("storage", name),
                spec=store,
                network=self.network,
            )
            for name, store in (self.view.new_stores.items() if self.aws else ())
        }

    @cached_property
    def karpenter(self) -> Node | None:
        view = self.view
        if not (self.eks and (view.karpenter or view.spec.karpenter_pools)):
            return None
        return self._aws_node(
            "EksKarpenter",
            eks_karpenter,
            f"{view.name}.karpenter",
            (*view.origin, "karpenter"),
            pools=view.spec.karpenter_pools,
            network=self.network,
        )

    @cached_property
    def identities(self) -> dict[tuple[str, str], Node]:
        """By namespace and ServiceAccount."""
        view, cluster = self.view, self.aws
        if cluster is None:
            return {}
        found = [*workload_identities(view, cluster), *prometheus_identities(view.monitoring)]
        if view.autoscaler:
            found.append(autoscaler_identity(cluster, (*view.origin, "autoscaler")))
        if view.load_balancer_controller:
            found.append(load_balancer_identity(cluster, (*view.origin, "loadBalancerController")))
        return {(one.namespace, one.service_account): self.pod_identity(one) for one in found}

    def pod_identity(self, identity: Identity) -> Node:
        name = identity.name_in(self.view.name)
        return self._aws_node("PodIdentity", render.pod_identity, name, (), identity=identity)

    def role_of(self, identity: Identity) -> Node:
        return self.identities[identity.namespace, identity.service_account]

    def nodes(self) -> list[Node]:
        eks, own = self.eks, []
        if eks:
            own = [eks.network, eks.cluster, eks.upgrade_guard, *eks.pools.values(), eks.addons]
        access = present(self._team_access, self.karpenter)
        return [self.provider, *own, *self.stores.values(), *access, *self.identities.values()]

    def outputs(self) -> Iterator[StackOutput]:
        view = self.view
        if self.eks and view.spec.eks:
            cluster, network = self.eks.cluster, self.eks.network
            details = {
                "name": cluster.output("handle", "name"),
                "region": view.spec.eks.region,
                "version": view.spec.eks.version,
                "kubeconfig": cluster.output("kubeconfig"),
                "vpcId": network.output("handle", "vpc_id"),
                "vpcCidr": network.output("handle", "cidr"),
                "subnetIds": network.output("handle", "subnet_ids"),
                "nodePools": _pool_summaries(view),
            }
            yield (CLUSTERS_OUTPUT, view.name), details
        for name, store in self.stores.items():
            if view.new_stores[name].is_file_system:
                yield ("storage", name), store.output("ids")

    @cached_property
    def _team_access(self) -> Node | None:
        teams = self.view.teams
        if not (self.aws and any(team.members.roles for team in teams.values())):
            return None
        name = f"{self.view.name}.teams"
        return self._aws_node("TeamAccess", render.team_access, name, (), teams=teams)

    def _aws_node(
        self, component: str, renderer: Renderer, name: str, origin: FieldPath, **args: Any
    ) -> Node:
        assert self.aws
        provider = primitives.aws_provider(self.aws.region)
        return Node(
            component, name, args | {"cluster": self.handle}, renderer, provider, (), origin
        )


def existing_provider(view: ClusterView, spec: ExistingClusterSpec) -> Node:
    kubeconfig: str | Node | None = spec.kubeconfig
    if spec.stack:
        args = {
            "reference": primitives.stack_reference(spec.stack),
            "spec": spec,
            "pools": _pool_summaries(view),
        }
        kubeconfig = Node(primitives.STACK_KUBECONFIG, view.name, args)
    return primitives.kubernetes_provider(view.name, view.name, kubeconfig, spec.context)


def _pool_summaries(view: ClusterView) -> dict[str, str]:
    """A stack that builds on this one compares these texts with its own."""
    pools = sorted(view.spec.node_pools.items())
    return {name: f"up to {pool.max} x {pool.types_text}" for name, pool in pools}
