"""All monitoring charts and objects of one cluster."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from rayfleet.render.bundle import Data, Manifest, Rendered
from rayfleet.render.monitoring.alerts.rules import alert_names, rule_groups
from rayfleet.render.monitoring.chart import render_chart
from rayfleet.render.monitoring.dashboards.catalogue import dashboards
from rayfleet.render.monitoring.dcgm import render_dcgm_exporter
from rayfleet.render.monitoring.monitors import API, render_monitors
from rayfleet.render.monitoring.names import DASHBOARD_LABELS
from rayfleet.render.monitoring.ray_dashboards import render_ray_dashboards
from rayfleet.render.monitoring.remote_write import central_load_balancer
from rayfleet.render.monitoring.settings import has_load_balancer
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.patch import merged
from rayfleet.spec.monitoring.alerting import AlertsSpec
from rayfleet.spec.monitoring.section import MonitoringSpec
from rayfleet.spec.problems import Problem, SpecError, choices

_NO_PARTS = Rendered()


@dataclass(frozen=True)
class Installation:
    stack: Rendered = _NO_PARTS
    """kube-prometheus-stack, and the Secrets that it reads."""
    exporter: Rendered = _NO_PARTS
    monitors_and_rules: tuple[Manifest, ...] = ()
    """They need the chart's CRDs."""
    dashboards: tuple[Manifest, ...] = ()
    load_balancer: Manifest | None = None

    def whole(self) -> Rendered:
        service = [self.load_balancer] if self.load_balancer else []
        return Rendered(
            (*self.stack.manifests, *self.monitors_and_rules, *self.dashboards, *service),
            self.stack.charts + self.exporter.charts,
        )


def render_installation(
    spec: MonitoringSpec, watched: Watched, private_from: Collection[str] = ()
) -> Installation:
    """`spec` includes this cluster's overrides. `private_from` adds to the source ranges of the
    central Prometheus's load balancer."""
    if problems := [problem.under("monitoring") for problem in _problems(spec)]:
        raise SpecError(problems)
    if spec.elsewhere:
        return Installation()
    shown = [*_dashboards(spec, watched), *render_ray_dashboards(spec, watched)]
    return Installation(
        render_chart(spec, watched) if spec.operator.install else Rendered(),
        render_dcgm_exporter(spec, watched),
        (*render_monitors(spec, watched), *_rules(spec, watched)),
        tuple(shown) if spec.grafana.enabled else (),
        _load_balancer(spec, watched, private_from),
    )


def _problems(spec: MonitoringSpec) -> Iterator[Problem]:
    yield from spec.contradictions()
    named: list[tuple[tuple[str, int | str], str]] = [
        *((("disabled", i), name) for i, name in enumerate(spec.alerts.disabled)),
        *((("patch", name), name) for name in spec.alerts.patch),
    ]
    for path, name in named:
        if name not in (known := alert_names()):
            fix = f"{choices(name, known)} The chart's are under operator.values.defaultRules."
            yield Problem(("alerts", *path), f"rayfleet has no alert '{name}'.", fix)


def _load_balancer(
    spec: MonitoringSpec, watched: Watched, private_from: Collection[str]
) -> Manifest | None:
    central = spec.central
    if not (central and has_load_balancer(spec, watched.cluster)):
        return None
    if not (central.private_from or private_from):
        message = "No source range is given, so the load balancer would accept any address."
        fix = "Give the ranges of the other clusters' nodes."
        raise SpecError([Problem(("monitoring", "central", "privateFrom"), message, fix)])
    return central_load_balancer(
        central, spec.operator.namespace, on_eks=watched.on_eks, private_from=private_from
    )


def _rules(spec: MonitoringSpec, watched: Watched) -> list[Manifest]:
    edited = (_edited(group, spec.alerts) for group in rule_groups(watched))
    groups = [group for group in edited if group["rules"]]
    body = kubernetes_object(
        API,
        "PrometheusRule",
        "rayfleet",
        spec.operator.namespace,
        labels=spec.prometheus.selects,
        spec={"groups": groups},
    )
    return [Manifest(body, ("monitoring", "alerts"))] if groups else []


def _edited(group: Data, spec: AlertsSpec) -> Data:
    kept = (rule for rule in group["rules"] if rule.get("alert") not in spec.disabled)
    return group | {"rules": [merged(r, spec.patch.get(r.get("alert", ""), {})) for r in kept]}


def _dashboards(spec: MonitoringSpec, watched: Watched) -> Iterator[Manifest]:
    for name, text in sorted(dashboards(watched).items()):
        body = kubernetes_object(
            "v1",
            "ConfigMap",
            name,
            spec.operator.namespace,
            labels=DASHBOARD_LABELS,
            data={f"{name}.json": text},
        )
        yield Manifest(body, ("monitoring", "grafana"))
