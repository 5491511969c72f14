"""The part of a stack's spec that applies to one cluster, with its overrides applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rayfleet import versions
from rayfleet.fieldpath import FieldPath
from rayfleet.graph.kueue_view import kueue_on, volcano_behind
from rayfleet.graph.platform import api_service_addresses, restricted_namespaces
from rayfleet.render.aws.layout import vpc_range
from rayfleet.render.karmada.namespaces import fleet_namespaces
from rayfleet.render.karmada.reach import on_member, reaches
from rayfleet.render.kueue.queues import admission_of
from rayfleet.render.mirror import specs as mirror
from rayfleet.render.monitoring import settings
from rayfleet.render.nodes import cluster_shapes
from rayfleet.render.patch import overridden
from rayfleet.render.platform import Platform
from rayfleet.render.teams.operators import serving_teams
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.manifests import ManifestsSpec
from rayfleet.spec.monitoring.section import MonitoringSpec
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.ray.section import RaySpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.storage import StoreSpec
from rayfleet.spec.teams.section import teams_on
from rayfleet.spec.teams.team import TeamSpec
from rayfleet.spec.volcano.section import VolcanoSpec
from rayfleet.spec.workload import WorkloadSpec


@dataclass(frozen=True)
class ClusterView:
    name: str
    spec: ClusterSpec
    platform: Platform
    ray: RaySpec | None
    volcano: VolcanoSpec | None
    """It and `ray` have this cluster's operator settings, and only the workloads that can run
    here, each with this cluster's overrides."""
    new_stores: Mapping[str, StoreSpec] = field(default_factory=dict)
    """Those that are created in this cluster's region and VPC."""
    queues_from_karmada: bool = False
    """Its queues and priority classes come from Karmada."""
    needs_load_balancer: bool = False
    """It hosts Karmada's API server or the central Prometheus."""
    monitoring: MonitoringSpec | None = None
    """With this cluster's overrides."""
    teams: Mapping[str, TeamSpec] = field(default_factory=dict, kw_only=True)
    manifests: Mapping[str, ManifestsSpec] = field(default_factory=dict, kw_only=True)
    """The entries that can come here, with this cluster's overrides."""
    fleet_namespaces: frozenset[str] = field(default=frozenset(), kw_only=True)
    """Those that the fleet's components create or read here."""
    kueue: KueueSpec | None = field(default=None, kw_only=True)
    """With this cluster's operator settings, and Volcano's queues."""

    @property
    def origin(self) -> FieldPath:
        return ("clusters", self.name)

    @property
    def autoscaler(self) -> ChartSpec | None:
        """None where it is not installed, as with the charts below."""
        grows = any(pool.min < pool.max for pool in self.spec.node_groups.values())
        return self._installed(self.spec.autoscaler, versions.AUTOSCALER_CHART, by_default=grows)

    @property
    def karpenter(self) -> ChartSpec | None:
        if self.spec.eks is None:
            return None
        has_pools = bool(self.spec.karpenter_pools)
        return self._installed(self.spec.karpenter, versions.KARPENTER_CHART, by_default=has_pools)

    @property
    def nvidia_device_plugin(self) -> ChartSpec | None:
        has_gpus = any(pool.physical_gpus for pool in self.spec.node_pools.values())
        return self._installed(
            self.spec.nvidia_device_plugin, versions.NVIDIA_DEVICE_PLUGIN_CHART, by_default=has_gpus
        )

    @property
    def efa_device_plugin(self) -> ChartSpec | None:
        has_efa = any(pool.efa for pool in self.spec.node_pools.values())
        return self._installed(
            self.spec.efa_device_plugin, versions.EFA_DEVICE_PLUGIN_CHART, by_default=has_efa
        )

    @property
    def load_balancer_controller(self) -> ChartSpec | None:
        needed = self.needs_load_balancer or bool(
            self.spec.ingress and self.spec.ingress.certificate_arn
        )
        needed = needed or any(one.expose and one.expose.is_on_alb for one in self._services())
        return self._installed(
            self.spec.load_balancer_controller,
            versions.LOAD_BALANCER_CONTROLLER_CHART,
            by_default=needed,
        )

    @property
    def envoy_gateway(self) -> ChartSpec | None:
        needed = any(one.steps and not one.steps.gateway_class for one in self._services())
        chart = self.spec.envoy_gateway or ChartSpec(install=needed)
        return self._installed(chart, versions.ENVOY_GATEWAY_CHART, by_default=needed)

    def _services(self) -> list[RayServiceSpec]:
        return list(self.ray.services.values()) if self.ray else []

    def _installed(
        self, chart: ChartSpec | None, pinned: versions.PinnedChart, *, by_default: bool
    ) -> ChartSpec | None:
        chart = chart or ChartSpec(install=by_default and self.spec.eks is not None)
        return (
            mirror.mirrored_chart(chart, pinned, self.spec.image_mirror) if chart.install else None
        )

    def creates_namespace(self, name: str) -> bool:
        return name not in self.spec.namespaces or self.spec.namespaces[name].create

    def stores_in_reach(self) -> list[StoreSpec]:
        """Those that a workload here could attach, in this stack or in one that builds on it."""
        stores = self.platform.stores.items()
        return [store for name, store in stores if name in self.new_stores or not store.is_created]

    def workloads(self) -> list[WorkloadSpec]:
        ray = [workload for _, _, workload in self.ray.workloads()] if self.ray else []
        return [*ray, *(self.volcano.jobs.values() if self.volcano else ())]


def cluster_views(stack: StackSpec) -> list[ClusterView]:
    """Raises SpecError on a placement that cannot be met."""
    members = reaches(stack)
    landing: dict[str, dict[FieldPath, WorkloadSpec]] = {name: {} for name in stack.clusters}
    for origin, workload in stack.workloads():
        for name in members.get(origin) or [stack.cluster_of(workload)]:
            landing[name][origin] = on_member(workload, name, origin)
    entries: dict[str, dict[str, ManifestsSpec]] = {name: {} for name in stack.clusters}
    for key, entry in sorted(stack.manifests.items()):
        for name in members.get(origin := ("manifests", key)) or [stack.cluster_of(entry)]:
            entries[name][key] = on_member(entry, name, origin)
    views = (
        replace(_view(stack, name, landing[name]), manifests=entries[name])
        for name in sorted(stack.clusters)
    )
    return [_with_teams(view, teams_on(stack, view.name)) for view in views]


def _with_teams(view: ClusterView, teams: Mapping[str, TeamSpec]) -> ClusterView:
    if not teams:
        return view
    namespaces = tuple(team.namespace_of(name) for name, team in teams.items())
    return replace(
        view,
        teams=teams,
        platform=replace(view.platform, team_namespaces=namespaces),
        ray=view.ray and serving_teams(view.ray),
        volcano=view.volcano and serving_teams(view.volcano),
    )


def _located(store: StoreSpec, stack: StackSpec) -> StoreSpec:
    """A new bucket is in its own cluster's region, also for workloads in another."""
    aws = stack.clusters[stack.cluster_of(store)].aws
    if not (store.s3 and store.s3.create and aws):
        return store
    return store.model_copy(update={"s3": store.s3.model_copy(update={"region": aws.region})})


def _view(stack: StackSpec, name: str, landing: Mapping[FieldPath, WorkloadSpec]) -> ClusterView:
    def narrowed(section: RaySpec | VolcanoSpec, *workload_keys: str) -> dict[str, object]:
        own = "ray" if isinstance(section, RaySpec) else "volcano"
        workloads = {
            key: {at[-1]: workload for at, workload in landing.items() if at[:2] == (own, key)}
            for key in workload_keys
        }
        operator = overridden(section.operator, section.operator_overrides.get(name))
        return {**workloads, "operator": operator, "operator_overrides": {}}

    cluster = mirror.mirrored_cluster(stack.clusters[name])
    stores = {key: _located(store, stack) for key, store in sorted(stack.storage.items())}
    platform = Platform(
        cluster_shapes(name, cluster),
        stores=stores,
        region=cluster.aws.region if cluster.aws else None,
        vpc_range=vpc_range(name, cluster.eks) if cluster.eks else None,
        image_mirror=cluster.image_mirror,
        restricted_namespaces=restricted_namespaces(stack, name),
        api_service_addresses=api_service_addresses(name, cluster),
    )
    new_stores = {
        k: v
        for k, v in sorted(stack.storage.items())
        if v.is_created and stack.cluster_of(v) == name
    }
    monitoring = settings.monitoring_on(stack, name)
    monitoring = monitoring and mirror.mirrored_monitoring(monitoring, cluster.image_mirror)
    platform = settings.monitored(platform, monitoring)
    ray, volcano, fleet = stack.ray, stack.volcano, stack.karmada
    member = fleet.members.get(name) if fleet else None
    named = any(name in section.operator_overrides for section in (ray, volcano) if section)
    if fleet and not (member or landing or named):
        ray, volcano = None, None
    if ray:
        ray = ray.model_copy(update=narrowed(ray, "clusters", "jobs", "services"))
        ray = mirror.mirrored_ray(ray, cluster.image_mirror)
        prometheus = ray.prometheus or platform.prometheus
        platform = replace(
            platform, kuberay=ray.operator, prometheus=prometheus, has_volcano=bool(volcano)
        )
    if volcano:
        volcano = volcano.model_copy(update=narrowed(volcano, "jobs"))
        volcano = mirror.mirrored_volcano(volcano, cluster.image_mirror)
        volcano = settings.with_load_from(volcano, monitoring)
    kueue = (
        kueue_on(stack, name, volcano, landing.values()) if ray or volcano or not fleet else None
    )
    if kueue:
        firsts = {t.namespace_of(key): t.queues[0] for key, t in teams_on(stack, name).items()}
        admission = admission_of(kueue, with_volcano=bool(volcano))
        platform = replace(platform, kueue=replace(admission, namespace_queues=firsts))
        volcano = volcano and volcano_behind(kueue, volcano, platform.pools.values())
    queues_from_karmada = bool(member and not member.own_queues)
    balanced = bool(fleet and fleet.host == name and not fleet.control_plane.endpoint.address)
    balanced = balanced or settings.has_load_balancer(monitoring, name)
    return ClusterView(
        name,
        cluster,
        platform,
        ray,
        volcano,
        new_stores,
        queues_from_karmada,
        balanced,
        monitoring,
        fleet_namespaces=fleet_namespaces(fleet, name),
        kueue=kueue,
    )
