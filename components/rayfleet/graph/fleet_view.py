"""The facts about a stack's fleet that follow from several of its sections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from rayfleet.fieldpath import FieldPath
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.namespaces import namespace_users
from rayfleet.graph.workloads import Workload, workloads_in
from rayfleet.render.aws.layout import vpc_range
from rayfleet.render.bundle import Manifest
from rayfleet.render.karmada.backup import EtcdBackup
from rayfleet.render.karmada.namespaces import control_plane_namespaces
from rayfleet.render.karmada.peering import peered_members
from rayfleet.render.karmada.policies import taint_policy
from rayfleet.render.karmada.reach import reachable_members
from rayfleet.render.manifests.objects import namespaces_of
from rayfleet.render.mirror.specs import mirrored_fleet
from rayfleet.render.teams.fleet import fleet_teams
from rayfleet.spec.karmada.section import KarmadaSpec
from rayfleet.spec.manifests import ManifestsSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.teams.team import TeamSpec
from rayfleet.spec.workload import WorkloadSpec


@dataclass(frozen=True)
class FleetView:
    stack: StackSpec
    spec: KarmadaSpec
    views: Mapping[str, ClusterView]

    @property
    def queue_members(self) -> list[str]:
        """The members whose queues come from Karmada."""
        return [name for name in sorted(self.spec.members) if self.views[name].queues_from_karmada]

    @cached_property
    def workloads(self) -> list[tuple[Workload, list[str]]]:
        """Each placed workload, with the members that it can run on."""
        stack = self.stack
        return [
            (workload, reachable_members(stack, workload.spec, workload.origin))
            for workload in (*workloads_in(stack.ray, None), *workloads_in(None, stack.volcano))
            if workload.spec.placement
        ]

    @cached_property
    def backup(self) -> EtcdBackup | None:
        spec = self.spec
        if not (spec.backup and spec.host):
            return None
        platform = self.views[spec.host].platform
        store = platform.stores[spec.backup.store]
        return EtcdBackup(spec.backup, store, spec.control_plane, platform.region)

    def has_private_route(self, member: str) -> bool:
        """Whether the member reaches the host's private addresses, by peering or its own route."""
        routed_by_user = not self.spec.members[member].peering
        return routed_by_user or member in (self.spec.host, *peered_members(self.stack))

    def private_callers(self) -> list[str]:
        """The ranges of the host, and of the pull members with a private route to it."""
        pulling = (name for name, member in self.spec.members.items() if member.mode == "pull")
        names = [self.spec.host, *filter(self.has_private_route, pulling)] if self.spec.host else []
        return [vpc_range(name, eks) for name in names if (eks := self.views[name].spec.eks)]

    def settings(self) -> list[Manifest]:
        """The control plane's objects that belong to no component."""
        specs = [spec for _, spec in self.stack.targeted() if spec.placement]
        of_teams = (team.namespace_of(name) for name, team in fleet_teams(self.stack).items())
        names = {*placed_namespaces(self.stack), *of_teams, *self.spec.namespaces}
        namespaces = (
            manifest
            for name in sorted(names)
            for manifest in control_plane_namespaces(name, self.spec.namespaces.get(name))
        )
        fails_over = any(spec.placement and spec.placement.failover for spec in specs)
        taints = [taint_policy(self.spec.members)] if fails_over else []
        return [*namespaces, *taints]

    def problems(self) -> Iterator[Problem]:
        host = self.views[self.spec.host].spec if self.spec.host else None
        endpoint = self.spec.control_plane.endpoint
        at = ("karmada", "controlPlane")
        if host and not (host.aws or endpoint.address or endpoint.annotations):
            yield Problem(
                (*at, "endpoint"),
                "The host is not known to be on AWS, so its load balancer might be public.",
                "Give annotations that ask for an internal one, or the address of your own.",
            )
        if host and not host.eks and not self.spec.control_plane.etcd.model_fields_set:
            message = "etcd needs volumes, and rayfleet knows no storage class of the host."
            yield Problem((*at, "etcd", "storageClass"), message, "Name one.")
        yield from self._namespace_problems()
        if self.backup:
            yield from self.backup.problems()
            yield from self._backup_store_problems(self.backup.spec.store)
        for name, member in sorted(self.spec.members.items()):
            eks = self.views[name].spec.eks
            restricted = eks and eks.endpoint.public and eks.endpoint.public_from
            if restricted and member.mode == "push" and name in peered_members(self.stack):
                yield Problem(
                    ("karmada", "members", name),
                    f"From outside its VPC, the API server of {name} resolves to its public "
                    "address, whose publicFrom does not hold the host's NAT gateways.",
                    "Set mode: pull. Or set public: false on the cluster's endpoint, and name the "
                    "VPC where Pulumi runs under network.peers.",
                )

    def _namespace_problems(self) -> Iterator[Problem]:
        """Nothing else may create a namespace that one of the fleet's components creates."""
        for view in self.views.values():
            users = namespace_users(view)
            for name in sorted(view.fleet_namespaces & users.keys()):
                if view.creates_namespace(name):
                    yield Problem(
                        next(iter(users[name]), view.origin),
                        f"The fleet creates the namespace {name} on {view.name} for itself.",
                        f"Use another. If it exists, set namespaces.{name}.create to false.",
                    )

    def _backup_store_problems(self, store: str) -> Iterator[Problem]:
        teams = ((("teams", name), team) for name, team in sorted(self.stack.teams.items()))
        users: list[tuple[FieldPath, WorkloadSpec | TeamSpec]] = [*self.stack.workloads(), *teams]
        for origin, user in users:
            if store in (*user.stores, *user.read_only_stores):
                yield Problem(
                    (*origin, "stores" if store in user.stores else "readOnlyStores"),
                    f"{store} holds the control plane's snapshots, and whoever can change one can "
                    "take the fleet at its restore.",
                    "Give the backup a store of its own.",
                )


def placed_namespaces(stack: StackSpec) -> dict[str, list[FieldPath]]:
    """Each namespace on the control plane that placed objects are in, with their parts."""
    users: dict[str, list[FieldPath]] = {}
    for origin, spec in (one for one in stack.targeted() if one[1].placement):
        for name in namespaces_of(spec) if isinstance(spec, ManifestsSpec) else [spec.namespace]:
            users.setdefault(name, []).append(origin)
    return users


def fleet_view(stack: StackSpec, views: Sequence[ClusterView]) -> FleetView | None:
    spec = stack.karmada and mirrored_fleet(stack.karmada, stack.clusters)
    return FleetView(stack, spec, {view.name: view for view in views}) if spec else None
