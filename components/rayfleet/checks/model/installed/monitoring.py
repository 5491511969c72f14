"""The pods of kube-prometheus-stack, with those that the Prometheus Operator makes for it."""

from collections.abc import Iterator
from dataclasses import replace

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.embedded import parsed_yaml
from rayfleet.checks.model.installed.values import (
    ON_LINUX,
    Controller,
    container,
    controller,
    count_of,
    daemon_set,
    extra,
    full_name,
    is_on,
    kept_apart,
    with_defaults,
)
from rayfleet.conventions.labels import APP_NAME_LABEL, HOSTNAME_LABEL
from rayfleet.render.bundle import Data
from rayfleet.render.patch import merged

_ON = {"enabled": True}
_DEFAULTS = {
    "prometheusOperator": _ON,
    "prometheus": _ON,
    "alertmanager": _ON,
    "kubeStateMetrics": _ON,
    "nodeExporter": _ON,
    "grafana": _ON | {"sidecar": {"dashboards": _ON, "datasources": _ON}},
    "prometheus-node-exporter": {
        "hostNetwork": True,
        "service": {"port": 9100},
        "nodeSelector": ON_LINUX,
        "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
    },
}
_GRAFANA_SIDECARS = ("alerts", "dashboards", "datasources", "notifiers", "plugins")
# The operator gives this to an Alertmanager that requests no memory.
_ALERTMANAGER_DEFAULTS = {"resources": {"requests": {"memory": "200Mi"}}}
_MAX_NAME_LENGTH = 26


def prometheus_stack(release: str, values: Field) -> Iterator[Controller]:
    values = with_defaults(values, _DEFAULTS)
    name = full_name(values, release, "kube-prometheus-stack")[:_MAX_NAME_LENGTH].rstrip("-")
    operator = values["prometheusOperator"]
    if is_on(operator["enabled"]):
        yield controller(f"{name}-operator", operator)
        webhook = operator["admissionWebhooks"]["deployment"]
        if is_on(webhook["enabled"]):
            yield controller(f"{name}-operator-webhook", webhook, replicas=webhook["replicas"])
    yield from _servers(name, values)
    if is_on(values["grafana"]["enabled"]):
        yield from _grafana(release, values["grafana"])
    if is_on(values["kubeStateMetrics"]["enabled"]):
        yield _state_metrics(release, values["kube-state-metrics"])
    if is_on(values["nodeExporter"]["enabled"]):
        yield _node_exporter(release, values["prometheus-node-exporter"])


def _servers(name: str, values: Field) -> Iterator[Controller]:
    reloader = values["prometheusOperator"]["prometheusConfigReloader"]["resources"]
    if is_on(values["prometheus"]["enabled"]):
        spec = values["prometheus"]["prometheusSpec"]
        prefix = "prom-agent" if is_on(values["prometheus"]["agentMode"]) else "prometheus"
        server = _server(f"{prefix}-{name}-prometheus", "prometheus", spec, reloader)
        yield replace(server, replicas=server.replicas * count_of(spec["shards"]))
    if is_on(values["alertmanager"]["enabled"]):
        spec = with_defaults(values["alertmanager"]["alertmanagerSpec"], _ALERTMANAGER_DEFAULTS)
        yield _server(f"alertmanager-{name}-alertmanager", "alertmanager", spec, reloader)
    if is_on(values["thanosRuler"]["enabled"]):
        spec = values["thanosRuler"]["thanosRulerSpec"]
        yield _server(f"thanos-ruler-{name}-thanos-ruler", "thanos-ruler", spec, reloader)


def _server(name: str, app: str, spec: Field, reloader: Field) -> Controller:
    """The operator merges the spec's `containers` into its own by name."""
    own = [container(spec["resources"], app), container(reloader, "config-reloader")]
    if is_on(spec["thanos"]):
        own.append(container(spec["thanos"]["resources"], "thanos-sidecar"))
    added = extra(spec["containers"])
    labels, affinity = {APP_NAME_LABEL: app}, mapping(spec["affinity"])
    if spec["podAntiAffinity"].text() == "hard":
        key = spec["podAntiAffinityTopologyKey"].text() or HOSTNAME_LABEL
        affinity = affinity | kept_apart(labels, key)
    return controller(
        name,
        spec,
        kind=kinds.STATEFUL_SET,
        replicas=spec["replicas"],
        containers=merged(own, added) if added else own,
        labels=labels,
        initContainers=extra(spec["initContainers"]),
        affinity=affinity,
    )


def _grafana(release: str, values: Field) -> Iterator[Controller]:
    name, sidecar = full_name(values, release, "grafana"), values["sidecar"]
    running, starting = [container(values["resources"])], extra(values["extraInitContainers"])
    for key in _GRAFANA_SIDECARS:
        if is_on(sidecar[key]["enabled"]):
            at_start = is_on(sidecar[key][f"init{key.title()}"])
            policy = {"restartPolicy": sidecar[key]["restartPolicy"].raw}
            (starting if at_start else running).append(container(sidecar["resources"]) | policy)
    running += extra(parsed_yaml(values["extraContainers"].text() or "[]"))
    scaling, persistence = values["autoscaling"], values["persistence"]
    by_claims = (persistence["type"].text() or "").lower() in ("sts", "statefulset")
    is_stateful = is_on(values["useStatefulSet"]) or (is_on(persistence["enabled"]) and by_claims)
    yield controller(
        name,
        values,
        kind=kinds.STATEFUL_SET if is_stateful else kinds.DEPLOYMENT,
        replicas=scaling["minReplicas"] if is_on(scaling["enabled"]) else values["replicas"],
        containers=running,
        labels={APP_NAME_LABEL: "grafana"},
        initContainers=starting,
    )
    if is_on((renderer := values["imageRenderer"])["enabled"]):
        yield controller(f"{name}-image-renderer", renderer, replicas=renderer["replicas"])


def _state_metrics(release: str, values: Field) -> Controller:
    proxies = _proxy(values) * (2 if is_on(values["selfMonitor"]["enabled"]) else 1)
    return controller(
        full_name(values, release, "kube-state-metrics"),
        values,
        kind=kinds.STATEFUL_SET if is_on(values["autosharding"]["enabled"]) else kinds.DEPLOYMENT,
        replicas=values["replicas"],
        containers=[container(values["resources"]), *proxies, *extra(values["containers"])],
        labels={APP_NAME_LABEL: "kube-state-metrics"},
        initContainers=extra(values["initContainers"]),
    )


def _node_exporter(release: str, values: Field) -> Controller:
    exporter = container(values["resources"], ports=[values["service"]["port"].integer()])
    return daemon_set(
        full_name(values, release, "prometheus-node-exporter"),
        values,
        containers=[exporter, *_proxy(values), *extra(values["sidecars"])],
        initContainers=extra(values["extraInitContainers"]),
        hostNetwork=is_on(values["hostNetwork"]),
    )


def _proxy(values: Field) -> list[Data]:
    proxy = values["kubeRBACProxy"]
    return [container(proxy["resources"])] if is_on(proxy["enabled"]) else []
