"""The nodes on one cluster: namespaces, add-ons, operators, volumes, teams and workloads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.graph import primitives
from rayfleet.graph.addons import addon_nodes, eks_addons
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.infrastructure import Infrastructure
from rayfleet.graph.kueue import local_queues
from rayfleet.graph.namespaces import external_namespaces, namespace_manifests
from rayfleet.graph.node import Dependency, Node, Renderer, present
from rayfleet.graph.operators import Operator, operators_on
from rayfleet.graph.publication import publications
from rayfleet.graph.storage import claiming_namespaces, reading_namespaces, workload_pods
from rayfleet.graph.workloads import Workload
from rayfleet.render.bundle import Manifest
from rayfleet.render.components import cluster as render
from rayfleet.render.ingress.backends import DashboardTargets
from rayfleet.render.manifests.objects import namespaces_of
from rayfleet.render.pods import WorkloadPods


@dataclass(frozen=True)
class ClusterNodes:
    """Each property holds nodes that are built once, so they can be read in any order.

    Names are joined with dots, which no name in a stack file holds, so that none can collide.
    """

    view: ClusterView
    infrastructure: Infrastructure

    def node(
        self,
        component: str,
        renderer: Renderer,
        args: dict[str, Any],
        *,
        name: str | None = None,
        namespaces: Sequence[str] = (),
        after: Sequence[Dependency] = (),
        origin: FieldPath = (),
    ) -> Node:
        """A component on this cluster, after those of `namespaces` that the stack creates."""
        own = present(*map(self._namespace, namespaces))
        depends_on = [*self.infrastructure.ready, *own, *after]
        provider = self.infrastructure.provider
        return Node(component, name or self.view.name, args, renderer, provider, depends_on, origin)

    def platform_nodes(self) -> list[Node]:
        """All but workloads, monitoring, the ingress and the fleet's part."""
        base = self.infrastructure
        external = external_namespaces(self.view)
        return [
            *(primitives.bare_object(manifest, base.provider, base.ready) for manifest in external),
            *present(*map(self._namespace, self._namespace_manifests)),
            *present(eks_addons(self.view, base)),
            *self.addons,
            *(node for nodes in self._stores.values() for node in nodes),
            *self._teams.values(),
            *self.operators.values(),
            *(
                primitives.namespaced_object(one, base.provider, present(self._namespace(name)))
                for name, one in publications(self.view, self._namespace_manifests)
            ),
            *self._local_queues.values(),
        ]

    @cached_property
    def addons(self) -> list[Node]:
        return list(addon_nodes(self.view, self.infrastructure))

    @cached_property
    def operators(self) -> dict[str, Node]:
        """By their section of the stack file."""
        nodes: dict[str, Node] = {}

        def node_of(operator: Operator) -> Node:
            if operator.section not in nodes:
                needed = (self._operators[s] for s in operator.after if s in self._operators)
                nodes[operator.section] = self.node(
                    operator.component,
                    operator.render,
                    dict(operator.args),
                    namespaces=[operator.settings.namespace],
                    after=[*self.addons, *map(node_of, needed)],
                )
            return nodes[operator.section]

        return {section: node_of(operator) for section, operator in self._operators.items()}

    @cached_property
    def ingress(self) -> Node | None:
        view, monitoring = self.view, self.view.monitoring
        if view.spec.ingress is None:
            return None
        targets = DashboardTargets(
            view.ray,
            monitoring.operator.namespace if monitoring and monitoring.installs_grafana else None,
            [team.namespace_of(name) for name, team in view.teams.items() if team.network.policy],
        )
        return self.node(
            "DashboardIngress",
            render.dashboard_ingress,
            {"spec": view.spec.ingress, "targets": targets, "secrets": primitives.SECRETS},
            namespaces=list(self._namespace_manifests),
            after=self.addons,
            origin=(*view.origin, "ingress"),
        )

    def needs(self, workload: Workload) -> list[Dependency]:
        """What the workload is created after on this cluster, and deleted before."""
        pods, base = self._pods[workload.path], self.infrastructure
        namespace = pods.spec.namespace
        sections = (workload.kind.section, *self._operators[workload.kind.section].after, "kueue")
        own = present(
            *map(self.operators.get, sections),
            self._namespace(namespace),
            self._teams.get(namespace),
            self._local_queues.get(namespace),
            base.identities.get((namespace, pods.service_account or "")),
        )
        for one in pods.attached:
            own += self._stores.get(one.name) or present(base.stores.get(one.name))
        return [*base.ready, *self.addons, *own]

    def needs_of_manifests(self, entry: str) -> list[Dependency]:
        """An entry's objects may be of any operator's kinds, and may use any store."""
        namespaces = namespaces_of(self.view.manifests[entry])
        return [
            *self.infrastructure.ready,
            *self.addons,
            *self.operators.values(),
            *(node for nodes in self._stores.values() for node in nodes),
            *present(*map(self._namespace, namespaces), *map(self._teams.get, namespaces)),
            *present(*map(self._local_queues.get, namespaces)),
        ]

    @cached_property
    def _operators(self) -> dict[str, Operator]:
        return {operator.section: operator for operator in operators_on(self.view)}

    @cached_property
    def _pods(self) -> dict[FieldPath, WorkloadPods]:
        return {pods.origin: pods for pods in workload_pods(self.view)}

    @cached_property
    def _namespace_manifests(self) -> dict[str, Manifest]:
        return {manifest.name: manifest for manifest in namespace_manifests(self.view)}

    def _namespace(self, name: str) -> Node | None:
        is_teams = name in self.view.platform.team_namespaces
        return (self._team_namespaces if is_teams else self._plain_namespaces).get(name)

    @cached_property
    def _plain_namespaces(self) -> dict[str, Node]:
        base = self.infrastructure
        return {
            name: primitives.bare_object(manifest, base.provider, base.ready)
            for name, manifest in self._namespace_manifests.items()
            if name not in self.view.platform.team_namespaces
        }

    @cached_property
    def _team_namespaces(self) -> dict[str, Node]:
        """A team's namespace is deleted with its members' workloads still in it. Those hold volumes
        and have finalizers that only the operators remove, so it depends on both."""
        base = self.infrastructure
        return {
            name: primitives.bare_object(
                self._namespace_manifests[name],
                base.provider,
                [
                    *base.ready,
                    *self.operators.values(),
                    *(
                        self._volumes[store].output("volumes", name)
                        for store, namespaces in self._claiming.items()
                        if name in namespaces
                    ),
                ],
            )
            for name in self.view.platform.team_namespaces
        }

    @cached_property
    def _teams(self) -> dict[str, Node]:
        """By namespace. Workloads depend on their team, so that its limits apply to them."""
        view = self.view
        return {
            team.namespace_of(name): self.node(
                "Team",
                render.team,
                {
                    "spec": team,
                    "team_name": name,
                    "platform": view.platform,
                    "secrets": primitives.SECRETS,
                    "create_namespace": False,
                },
                name=f"{view.name}.{name}",
                namespaces=[team.namespace_of(name)],
            )
            for name, team in view.teams.items()
        }

    @cached_property
    def _local_queues(self) -> dict[str, Node]:
        return {
            namespace: self.node(
                "LocalQueues",
                render.local_queues,
                {"queues": queues, "namespace": namespace},
                name=f"{self.view.name}.{namespace}",
                namespaces=[namespace],
                after=[self.operators["kueue"]],
            )
            for namespace, queues in local_queues(self.view).items()
        }

    @cached_property
    def _claiming(self) -> dict[str, list[str]]:
        return claiming_namespaces(self.view)

    @cached_property
    def _volumes(self) -> dict[str, Node]:
        view, nodes = self.view, {}
        of_teams = view.platform.team_namespaces
        for name, namespaces in self._claiming.items():
            created = self.infrastructure.stores.get(name)
            args = {
                "spec": view.platform.stores[name],
                "namespaces": namespaces,
                "store_name": name,
                "ids": created and created.output("ids"),
                "read_only_in": reading_namespaces(view, name),
                "claimed_later": of_teams,
            }
            nodes[name] = self.node(
                "StoreVolumes",
                render.store_volumes,
                args,
                name=f"{view.name}.{name}",
                namespaces=[namespace for namespace in namespaces if namespace not in of_teams],
                after=present(created),
                origin=("storage", name),
            )
        return nodes

    @cached_property
    def _stores(self) -> dict[str, list[Node]]:
        """For each file system, its volumes and the claims in teams' namespaces."""
        return {name: [node, *self._team_claims(name)] for name, node in self._volumes.items()}

    def _team_claims(self, store: str) -> Iterator[Node]:
        for name, namespace in self._team_namespaces.items():
            if name in self._claiming[store]:
                is_ours = not self._namespace_manifests[name].patch_only
                args = {
                    "volumes": self._volumes[store],
                    "goes_with": namespace if is_ours else None,
                }
                yield Node(primitives.STORE_CLAIM, name, args)
