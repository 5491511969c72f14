"""One cluster's monitoring settings, and their effect on Ray's and Volcano's."""

from dataclasses import replace
from typing import TypeVar

from rayfleet.render.monitoring.addresses import prometheus_address
from rayfleet.render.monitoring.metrics_view import MetricsView
from rayfleet.render.patch import merged
from rayfleet.render.platform import Platform
from rayfleet.spec.base import Spec
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec, MonitoringSpec
from rayfleet.spec.operator import ChartSourceSpec
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.volcano.load import NodeExporterSpec
from rayfleet.spec.volcano.section import VolcanoSpec

Settings = TypeVar("Settings", bound=Spec)


def monitoring_on(stack: StackSpec, cluster: str) -> MonitoringSpec | None:
    if stack.monitoring is None:
        return None
    spec = for_cluster(stack.monitoring, cluster)
    ingress = stack.clusters[cluster].ingress
    if not spec.grafana.url and ingress and ingress.grafana_url:
        grafana = spec.grafana.model_copy(update={"url": ingress.grafana_url})
        return spec.model_copy(update={"grafana": grafana})
    return spec


def for_cluster(spec: MonitoringSpec, cluster: str) -> MonitoringSpec:
    override = spec.overrides.get(cluster)
    return (_overlaid(spec, override) if override else spec).model_copy(update={"overrides": {}})


def _overlaid(base: Settings, override: Spec) -> Settings:
    stated = {}
    for name in override.model_fields_set:
        old, new = getattr(base, name), getattr(override, name)
        if old and isinstance(new, Spec) and not isinstance(new, SecretRef | ChartSourceSpec):
            new = _overlaid(old, new)
        elif name == "values":
            new = merged(old, new)
        elif name in ("receivers", "remote_write", "external_labels") and new:
            new = old | new
        stated[name] = new
    return base.model_copy(update=stated)


def monitored(platform: Platform, spec: ClusterMonitoringSpec | None) -> Platform:
    """`platform` with monitoring: its Ray workloads are scraped, show metrics and ship logs."""
    if spec is None:
        return platform
    view = MetricsView(spec)
    return replace(platform, prometheus=view.prometheus, metrics_view=view, logs=spec.logs)


def with_load_from(volcano: VolcanoSpec, spec: ClusterMonitoringSpec | None) -> VolcanoSpec:
    load = volcano.load_aware
    if spec is None or load is None or load.prometheus:
        return volcano
    # Monitoring makes the monitor, after its CRD.
    exporter = load.node_exporter.model_copy(update={"scrape": False})
    load = load.model_copy(
        update={"prometheus": prometheus_address(spec), "node_exporter": exporter}
    )
    return volcano.model_copy(update={"load_aware": load})


def node_load_scrape(volcano: VolcanoSpec, spec: ClusterMonitoringSpec) -> NodeExporterSpec | None:
    """The node-exporter scrape that monitoring creates for Volcano's load-aware scheduling."""
    load = volcano.load_aware
    if load is None or load.prometheus or not load.node_exporter.scrape:
        return None
    usual = NodeExporterSpec(
        namespace=spec.operator.namespace, monitor_labels=spec.prometheus.selects
    )
    return _overlaid(usual, load.node_exporter)


def has_load_balancer(spec: MonitoringSpec | None, cluster: str) -> bool:
    central = spec.central if spec else None
    return bool(central and central.cluster == cluster and not central.address)
