"""Monitoring across a stack: what each cluster watches, and who writes to whom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.fleet_view import FleetView
from rayfleet.render.aws.addons import EBS_DRIVER, later_addons
from rayfleet.render.aws.layout import vpc_range
from rayfleet.render.monitoring.settings import node_load_scrape
from rayfleet.render.monitoring.watched import Watched
from rayfleet.spec.monitoring.prometheus import CentralSpec
from rayfleet.spec.monitoring.section import MonitoringSpec
from rayfleet.spec.prices import node_price
from rayfleet.spec.problems import Problem
from rayfleet.spec.stack import StackSpec


@dataclass(frozen=True)
class MonitoringView:
    stack: StackSpec
    views: Sequence[ClusterView]
    fleet: FleetView | None

    @property
    def central(self) -> CentralSpec | None:
        return self.stack.monitoring.central if self.stack.monitoring else None

    def watched(self, view: ClusterView) -> Watched:
        own = self._watched_alone(view)
        if self.central and self.central.cluster == view.name:
            return replace(own, writers=tuple(map(self._watched_alone, self._writers())))
        return own

    def private_from(self) -> list[str]:
        """The ranges of the writers that are known to reach the central cluster."""
        near = filter(self._has_private_route, self._writers())
        return [vpc_range(view.name, eks) for view in near if (eks := view.spec.eks)]

    def problems(self) -> Iterator[Problem]:
        found: list[Problem] = []
        for view in self.views:
            if spec := view.monitoring:
                own = (*spec.contradictions(), *_cluster_problems(view, spec))
                found += (self._where_written(problem, view.name) for problem in own)
        if self.central:
            found += (
                p.under("monitoring", "central") for p in self._central_problems(self.central)
            )
        return iter(dict.fromkeys(found))

    def _where_written(self, problem: Problem, cluster: str) -> Problem:
        override = self.stack.monitoring and self.stack.monitoring.overrides.get(cluster)
        if override and problem.path[0] in override.model_dump(by_alias=True, exclude_unset=True):
            return problem.under("monitoring", "overrides", cluster)
        return problem.under("monitoring")

    def _watched_alone(self, view: ClusterView) -> Watched:
        pools, karmada = view.spec.node_pools, self.stack.karmada
        prices = {name: node_price(view.spec.prices, name, pool) for name, pool in pools.items()}
        member = karmada.members.get(view.name) if karmada else None
        versions = {each.version for _, _, each in view.ray.workloads()} if view.ray else set()
        volcano, spec = view.volcano and self.stack.volcano, view.monitoring
        return Watched(
            view.name,
            view.platform.pools,
            node_prices={name: price.usd for name, price in prices.items() if price},
            time_sliced=any(pool.time_slicing for pool in pools.values()),
            on_eks=view.spec.has_own_nodes or view.spec.aws is not None,
            kuberay_namespace=view.ray.operator.namespace if view.ray else None,
            kuberay_pod_labels=view.platform.kuberay.pod_labels,
            ray_versions=tuple(sorted(versions)),
            volcano_namespace=view.volcano.operator.namespace if view.volcano else None,
            kueue_namespace=view.kueue.operator.namespace if view.kueue else None,
            node_load=node_load_scrape(volcano, spec) if volcano and spec else None,
            karmada_host=bool(karmada and karmada.host == view.name),
            karmada_agent=bool(member and member.mode == "pull"),
        )

    def _writers(self) -> list[ClusterView]:
        """A Prometheus that rayfleet does not install is not told to write."""
        return [
            view
            for view in (self.views if self.central else ())
            if view.monitoring and view.monitoring.installs_prometheus
            if self.central and view.name != self.central.cluster
        ]

    def _has_private_route(self, view: ClusterView) -> bool:
        fleet = self.fleet
        if not (fleet and self.central and fleet.spec.host == self.central.cluster):
            return False
        return (
            bool(view.spec.eks)
            and view.name in fleet.spec.members
            and fleet.has_private_route(view.name)
        )

    def _central_problems(self, central: CentralSpec) -> Iterator[Problem]:
        (home,) = (view for view in self.views if view.name == central.cluster)
        if not self._writers():
            yield Problem((), "No other cluster has a Prometheus of this stack's.", "Remove it.")
        elif central.address:
            return
        elif not (home.monitoring and home.monitoring.installs_prometheus):
            message = f"This stack does not install the Prometheus of {home.name}."
            yield Problem(("address",), message, "Give the address where it takes writes.")
        elif not (home.spec.aws or central.annotations):
            yield Problem(
                ("annotations",),
                f"{home.name} is not known to be on AWS, so its load balancer might be public.",
                "Give annotations that ask for an internal one, or the address of your own.",
            )
        elif not central.private_from:
            for view in self._writers():
                if not self._has_private_route(view):
                    yield Problem(
                        ("privateFrom",),
                        f"rayfleet does not connect {view.name} to the network of {home.name}.",
                        "Connect them and give its nodes' range here, or use remoteWrite.",
                    )


def _cluster_problems(view: ClusterView, spec: MonitoringSpec) -> Iterator[Problem]:
    volume, eks = spec.prometheus.volume, view.spec.eks
    needs_default_class = spec.installs_prometheus and volume.enabled and not volume.storage_class
    if needs_default_class and eks and EBS_DRIVER not in later_addons(eks):
        yield Problem(
            ("prometheus", "volume"),
            f"Without the add-on {EBS_DRIVER}, cluster {view.name} has no default storage class.",
            "Name a storageClass, or set enabled to false.",
        )
    for name, place in sorted(spec.remote_write.items()):
        if place.workspace_arn and not view.spec.aws:
            yield Problem(
                ("remoteWrite", name, "workspaceArn"),
                f"Cluster {view.name} is not known to be on EKS, so Prometheus can get no role.",
                "Describe it under existing.eks, or give a url and credentials.",
            )
    if spec.logs and view.ray and any(view.ray.workloads()):
        yield from _log_store_problems(view, spec.logs.store)


def _log_store_problems(view: ClusterView, name: str) -> Iterator[Problem]:
    store, at = view.platform.stores[name], ("logs", "store")
    if store.s3 and not view.spec.aws:
        message = f"Cluster {view.name} is not known to be on EKS, so its pods can get no role."
        yield Problem(at, message, "Describe it under existing.eks, or use s3Compatible with keys.")
    elif store.is_file_system and store.is_created and name not in view.new_stores:
        message = f"{name} is in another VPC than cluster {view.name}."
        yield Problem(at, message, "Use a bucket, or give this cluster a store under overrides.")
