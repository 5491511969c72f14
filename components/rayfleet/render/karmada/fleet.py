"""A stack's whole fleet, from its clusters' views. Rendering and composing both start from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from rayfleet.conventions.labels import SKIP_PROPAGATION_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.iam import render_identity
from rayfleet.render.aws.layout import vpc_range
from rayfleet.render.bundle import AwsResource, Manifest, Rendered
from rayfleet.render.cluster_view import ClusterView
from rayfleet.render.karmada.backup import EtcdBackup
from rayfleet.render.karmada.control_plane import render_control_plane
from rayfleet.render.karmada.kinds import Kind, fleet_kinds, render_definition, render_interpreter
from rayfleet.render.karmada.members import Joining, render_joining
from rayfleet.render.karmada.policies import taint_policy
from rayfleet.render.karmada.queues import shared_objects, sharing_policy
from rayfleet.render.karmada.reach import member_region, placed_workloads, reachable_members
from rayfleet.render.karmada.volcano_global import render_volcano_global
from rayfleet.render.karmada.workloads import Placed, render_placed
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.platform import Platform
from rayfleet.render.teams.fleet import fleet_teams, render_fleet_teams
from rayfleet.spec.karmada.section import KarmadaSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.teams.team import TeamSpec
from rayfleet.spec.workload import WorkloadSpec

# Each member has its own, and a copy would take it along when the member leaves.
_NOT_COPIED = {SKIP_PROPAGATION_LABEL: "true"}


@dataclass(frozen=True)
class Fleet:
    stack: StackSpec
    spec: KarmadaSpec
    views: Mapping[str, ClusterView]

    @property
    def kinds(self) -> list[Kind]:
        return fleet_kinds(ray=bool(self.stack.ray), volcano=bool(self.stack.volcano))

    @property
    def needs_crds(self) -> bool:
        return not (self.spec.existing and self.spec.existing.has_crds)

    @property
    def queue_takers(self) -> list[str]:
        return [name for name in sorted(self.spec.members) if self.views[name].takes_queues]

    @cached_property
    def workloads(self) -> list[tuple[FieldPath, WorkloadSpec, dict[str, Platform]]]:
        return [
            (at, spec, {m: self.views[m].platform for m in reachable_members(self.stack, spec, at)})
            for at, spec in placed_workloads(self.stack)
        ]

    @cached_property
    def backup(self) -> EtcdBackup | None:
        spec = self.spec
        if not (spec.backup and spec.host):
            return None
        platform = self.views[spec.host].platform
        store = platform.stores[spec.backup.store]
        return EtcdBackup(spec.backup, store, spec.control_plane, platform.region)

    def backup_role(self, host: ClusterHandle) -> list[AwsResource]:
        identity = self.backup.identity(host.partition) if self.backup else None
        if identity is None:
            return []
        return render_identity(identity.name_in(self.spec.host or ""), identity, host)

    def peers(self) -> list[str]:
        """The members whose VPC rayfleet connects to the host's."""
        host = self.spec.host
        return [
            name
            for name, member in sorted(self.spec.members.items())
            if member.peering and name != host and self._has_new_vpc(name, host)
        ]

    def is_near(self, member: str) -> bool:
        """Whether it is taken to reach the host's private addresses."""
        routed_by_user = not self.spec.members[member].peering
        return routed_by_user or member in (self.spec.host, *self.peers())

    def private_callers(self) -> list[str]:
        """The ranges of the host, and of the pull members that can reach its private balancer."""
        pulling = (name for name, member in self.spec.members.items() if member.mode == "pull")
        names = [self.spec.host, *filter(self.is_near, pulling)] if self.spec.host else []
        return [vpc_range(name, eks) for name in names if (eks := self.views[name].spec.eks)]

    def settings(self) -> list[Manifest]:
        """What the control plane has that no component owns."""
        specs = [spec for _, spec, _ in self.workloads]
        of_teams = (team.namespace_of(name) for name, team in fleet_teams(self.stack).items())
        names = sorted({*(spec.namespace for spec in specs), *of_teams} - {"default"})
        bodies = [kubernetes_object("v1", "Namespace", n, labels=_NOT_COPIED) for n in names]
        fails_over = any(spec.placement and spec.placement.failover for spec in specs)
        taints = [taint_policy(self.spec.members)] if fails_over else []
        return [*(Manifest(body, ("karmada",)) for body in bodies), *taints]

    def problems(self) -> Iterator[Problem]:
        host = self.views[self.spec.host].spec if self.spec.host else None
        endpoint = self.spec.control_plane.endpoint
        at = ("karmada", "controlPlane")
        if host and not (host.aws or endpoint.address or endpoint.annotations):
            yield Problem(
                (*at, "endpoint"),
                "The host is not known to be on AWS, so a balancer there might be open to all.",
                "Give annotations that ask for an internal one, or the address of your own.",
            )
        if host and not host.eks and not self.spec.control_plane.etcd.model_fields_set:
            message = "etcd needs volumes, and rayfleet knows no storage class of the host."
            yield Problem((*at, "etcd", "storageClass"), message, "Name one.")
        if self.backup:
            yield from self.backup.problems()
            yield from self._backup_store_problems(self.backup.spec.store)
        for name, member in sorted(self.spec.members.items()):
            eks = self.views[name].spec.eks
            restricted = eks and eks.endpoint.public and eks.endpoint.public_from
            if restricted and member.mode == "push" and name in self.peers():
                yield Problem(
                    ("karmada", "members", name),
                    f"From outside its VPC, the API server of {name} resolves to its public "
                    "address, whose publicFrom does not hold the host's NAT gateways.",
                    "Set mode: pull, or set public: false on the cluster's endpoint.",
                )

    def joining(self, name: str) -> Joining:
        pools, region = self.views[name].platform.pools.values(), member_region(self.stack, name)
        origin = ("karmada", "members", name)
        return render_joining(name, self.spec.members[name], pools, region, origin)

    def on_cluster(self, name: str) -> Rendered:
        """What the fleet puts on one of the stack's clusters, by itself or through Karmada."""
        direct: list[Manifest] = []
        plane = Rendered()
        if name == self.spec.host:
            on_aws, callers = bool(self.views[name].spec.aws), self.private_callers()
            plane = render_control_plane(
                self.spec.control_plane, on_aws=on_aws, private_from=callers
            )
            direct += plane.manifests
            direct += self.backup.manifests() if self.backup else ()
            if self.spec.volcano_global:
                direct += render_volcano_global(self.spec.volcano_global).on_host
        if name in self.spec.members:
            direct += self.joining(name).on_member
        here = [placed for placed in self._placed if name in placed.copies]
        direct += (manifest for placed in here for manifest in placed.companions[name])
        shared = self._shared() if name in self.queue_takers else []
        copies = [placed.copies[name] for placed in here]
        return Rendered(tuple(direct), plane.charts, propagated=(*shared, *copies))

    def on_control_plane(self) -> tuple[Manifest, ...]:
        manifests = [
            *map(render_definition, self.kinds if self.needs_crds else ()),
            *map(render_interpreter, self.kinds),
            *self.settings(),
            *render_fleet_teams(self.stack),
        ]
        for name in sorted(self.spec.members):
            manifests += self.joining(name).on_control_plane
        if shared := self._shared():
            manifests += (sharing_policy(shared, self.queue_takers), *shared)
        if self.spec.volcano_global:
            manifests += render_volcano_global(self.spec.volcano_global).on_control_plane
        for placed in self._placed:
            manifests += (*placed.policies, placed.template)
        return tuple(manifests)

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

    @cached_property
    def _placed(self) -> list[Placed]:
        return [render_placed(str(at[-1]), spec, on, at) for at, spec, on in self.workloads]

    def _shared(self) -> list[Manifest]:
        volcano = self.stack.volcano
        return shared_objects(volcano) if volcano and self.queue_takers else []

    def _has_new_vpc(self, *names: str | None) -> bool:
        specs = (self.views[name].spec.eks if name else None for name in names)
        return all(eks and not eks.network.existing for eks in specs)


def fleet_of(stack: StackSpec, views: Sequence[ClusterView]) -> Fleet | None:
    spec = stack.karmada
    return Fleet(stack, spec, {view.name: view for view in views}) if spec else None
