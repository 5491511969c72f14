"""The nodes of a Karmada fleet.

A destroy runs backwards: workloads, queues, members, kinds, and then the control plane.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.graph import primitives
from rayfleet.graph.cluster import ClusterNodes
from rayfleet.graph.fleet_view import FleetView
from rayfleet.graph.node import Call, Dependency, Node, Renderer, present
from rayfleet.graph.workloads import StackOutput, Workload
from rayfleet.render.components import fleet as render
from rayfleet.render.karmada.names import CREDENTIALS_NAMESPACE, GLOBAL_NAMESPACE, SYSTEM_NAMESPACE
from rayfleet.render.karmada.reach import member_region
from rayfleet.render.karmada.workloads import Destination
from rayfleet.render.teams.fleet import fleet_teams
from rayfleet.spec.karmada.section import CONTROL_PLANE


@dataclass(frozen=True)
class FleetNodes:
    view: FleetView
    clusters: Mapping[str, ClusterNodes]

    def nodes(self) -> list[Node]:
        return [
            *present(self._backup_role),
            *present(*(cluster.infrastructure.peering for cluster in self.clusters.values())),
            *present(self._control_plane, self._backup),
            self._kinds,
            *self._settings,
            *self._teams,
            *self._members.values(),
            *present(self._queues, self._volcano_global),
            *(node for _, node in self._placed),
        ]

    def queues_on(self, cluster: str) -> list[Node]:
        return present(self._queues) if cluster in self.view.queue_members else []

    def outputs(self) -> Iterator[StackOutput]:
        for workload, node in self._placed:
            for member in node.args["members"] if workload.kind.has_access else ():
                access = primitives.access_output(node.output("access", member))
                yield (*workload.path, "members", member), access
        if plane := self._control_plane:
            yield ("karmada", "address"), plane.output("address")
            yield ("karmada", "kubeconfig"), plane.output("kubeconfig")
        yield ("karmada", "members"), sorted(self._members)

    @cached_property
    def _backup_role(self) -> Node | None:
        backup = self.view.backup
        base = self._host.infrastructure if backup else None
        identity = backup and base and base.aws and backup.identity(base.aws.partition)
        return base.pod_identity(identity) if base and identity else None

    def _node(
        self,
        component: str,
        renderer: Renderer,
        args: dict[str, Any],
        *after: Dependency,
        name: str = CONTROL_PLANE,
        origin: FieldPath = (),
    ) -> Node:
        """A component on the control plane."""
        depends_on = [*present(self._control_plane), *after]
        return Node(component, name, args, renderer, self._provider, depends_on, origin)

    @property
    def _host(self) -> ClusterNodes:
        assert self.view.spec.host
        return self.clusters[self.view.spec.host]

    @cached_property
    def _control_plane(self) -> Node | None:
        if not self.view.spec.host:
            return None
        host, aws = self._host, self._host.infrastructure.aws
        args = {
            "spec": self.view.spec.control_plane,
            "on_aws": bool(aws),
            "private_from": self.view.private_callers(),
            "protect": bool(aws and aws.protect),
            "create_namespace": host.view.creates_namespace(SYSTEM_NAMESPACE),
        }
        return host.node(
            "KarmadaControlPlane", render.control_plane, args, name=CONTROL_PLANE, after=host.addons
        )

    @cached_property
    def _provider(self) -> Node:
        spec, plane = self.view.spec, self._control_plane
        existing = spec.existing
        return primitives.kubernetes_provider(
            CONTROL_PLANE,
            f"{CONTROL_PLANE}/{spec.host or ''}",
            plane.output("kubeconfig") if plane else existing.kubeconfig if existing else None,
            existing.context if existing else None,
        )

    @cached_property
    def _backup(self) -> Node | None:
        backup = self.view.backup
        if backup is None:
            return None
        stores = (cluster.infrastructure.stores for cluster in self.clusters.values())
        buckets = (created.get(backup.spec.store) for created in stores)
        args = {
            "spec": backup.spec,
            "store": backup.store,
            "plane": backup.plane,
            "region": backup.region,
            "secrets": primitives.SECRETS,
        }
        after = present(self._control_plane, *buckets, self._backup_role)
        return self._host.node(
            "KarmadaBackup", render.backup, args, name=CONTROL_PLANE, after=after
        )

    @cached_property
    def _kinds(self) -> Node:
        stack, existing = self.view.stack, self.view.spec.existing
        args = {
            "ray": bool(stack.ray),
            "volcano": bool(stack.volcano),
            "crds": not (existing and existing.has_crds),
        }
        return self._node("KarmadaKinds", render.kinds, args)

    @cached_property
    def _settings(self) -> list[Node]:
        settings = self.view.settings()
        return [primitives.bare_object(one, self._provider, [self._kinds]) for one in settings]

    @cached_property
    def _teams(self) -> list[Node]:
        return [
            self._node(
                "FleetTeam",
                render.team,
                {"spec": team, "team_name": name, "create_namespace": False},
                *self._settings,
                name=f"{CONTROL_PLANE}.{name}",
            )
            for name, team in fleet_teams(self.view.stack).items()
        ]

    @cached_property
    def _members(self) -> dict[str, Node]:
        return {name: self._member(name) for name in sorted(self.view.spec.members)}

    def _member(self, name: str) -> Node:
        cluster, spec = self.clusters[name], self.view.spec.members[name]
        args = {
            "spec": spec,
            "member": cluster.infrastructure.provider,
            "member_name": name,
            "address": self._address_for(name) if spec.mode == "pull" else None,
            "region": member_region(self.view.stack, name),
            "pools": cluster.view.platform.pools.values(),
            "create_namespace": cluster.view.creates_namespace(CREDENTIALS_NAMESPACE),
        }
        return self._node(
            "KarmadaMember",
            render.member,
            args,
            *present(self._kinds, cluster.infrastructure.peering),
            *cluster.infrastructure.ready,
            *cluster.operators.values(),
            name=f"{CONTROL_PLANE}.{name}",
            origin=("karmada", "members", name),
        )

    def _address_for(self, member: str) -> Dependency | str | None:
        """Where a pull member's agent reaches the control plane, if not where Pulumi does."""
        if self._control_plane and self.view.has_private_route(member):
            return self._control_plane.output("private_address")
        existing = self.view.spec.existing
        return existing.address if existing else None

    @cached_property
    def _queues(self) -> Node | None:
        volcano, members = self.view.stack.volcano, self.view.queue_members
        if not (volcano and members):
            return None
        args = {"spec": volcano, "members": members}
        return self._node("FleetQueues", render.queues, args, *(self._members[m] for m in members))

    @cached_property
    def _volcano_global(self) -> Node | None:
        spec = self.view.spec.volcano_global
        if not (spec and self._control_plane):
            return None
        args = {
            "spec": spec,
            "plane": self._control_plane,
            "host": self._host.infrastructure.provider,
            "create_namespace": self._host.view.creates_namespace(GLOBAL_NAMESPACE),
        }
        name = f"{CONTROL_PLANE}.global"
        return self._node("VolcanoGlobal", render.volcano_global, args, self._kinds, name=name)

    @cached_property
    def _placed(self) -> list[tuple[Workload, Node]]:
        return [(one, self._placed_node(one, members)) for one, members in self.view.workloads]

    def _placed_node(self, workload: Workload, members: list[str]) -> Node:
        args = {
            "spec": workload.spec,
            "members": {name: _destination(self.clusters[name], workload) for name in members},
            "object_name": workload.name,
            "secrets": primitives.SECRETS,
        }
        name = ".".join((CONTROL_PLANE, *workload.path))
        renderer = render.placed_workload
        return self.placing("PlacedWorkload", renderer, args, members, name, workload.origin)

    def placing(
        self,
        component: str,
        renderer: Renderer,
        args: dict[str, Any],
        members: list[str],
        name: str,
        origin: FieldPath,
    ) -> Node:
        """A component that has Karmada send objects to `members`."""
        return self._node(
            component,
            renderer,
            args,
            *self._settings,
            *self._teams,
            *present(self._queues, self._volcano_global),
            *(self._members[name] for name in members),
            name=name,
            origin=origin,
        )


def _destination(cluster: ClusterNodes, workload: Workload) -> Call:
    args = {
        "provider": cluster.infrastructure.provider,
        "platform": cluster.view.platform,
        "after": cluster.needs(workload),
    }
    return Call(Destination, args)
