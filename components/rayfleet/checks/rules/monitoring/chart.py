"""The values of kube-prometheus-stack, and Alertmanager's routes."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, mapping, name_of
from rayfleet.checks.model.gpu.agents import EXPORTER_CHART, OPERATOR_CHART, PLUGIN_CHART, is_on_eks
from rayfleet.checks.model.monitoring.prometheuses import STACK_CHART
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.wording import listed

_EXACT = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]+")
_HIDDEN_ON_EKS = ("kubeScheduler", "kubeControllerManager", "kubeEtcd")


def _is_on(part: Field) -> bool:
    return part["enabled"].flag() is not False


@rule("monitoring/operator-certificate-missing", HELM_RELEASE)
def operator_certificate_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Something makes the certificate that the Prometheus Operator mounts.

    A Helm hook does, or cert-manager. With the webhooks off, or under `helm.v4.Chart`, which
    drops hooks, the operator's TLS must be off too or its pod never starts.
    """
    operator = subject.body["values"]["prometheusOperator"]
    if not is_chart(subject, STACK_CHART) or not (_is_on(operator) and _is_on(operator["tls"])):
        return
    webhooks = operator["admissionWebhooks"]
    if webhooks["certManager"]["enabled"].flag():
        return
    if not _is_on(webhooks) or subject.body["hooks"].raw is False:
        yield error(
            operator["tls"]["enabled"],
            "The operator mounts the admission Secret, which only the webhooks' Helm hook "
            "creates, and that hook does not run.",
            "Set both prometheusOperator.tls.enabled and admissionWebhooks.enabled to false.",
        )


@rule("monitoring/control-plane-scrapes-on-eks", HELM_RELEASE, needs_others=True)
def control_plane_scrapes_on_eks(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """On EKS the scheduler, controller manager and etcd are not scraped.

    Their pods are hidden, so their Down alerts fire for ever.
    """
    if is_chart(subject, STACK_CHART) and is_on_eks(scope):
        values = subject.body["values"]
        if on := [name for name in _HIDDEN_ON_EKS if _is_on(values[name])]:
            message = f"{listed(on)} cannot be scraped on EKS, and will alert as down."
            yield warning(values[on[0]], message, "Set enabled: false for each.")


@rule("monitoring/anonymous-grafana-exposed", HELM_RELEASE)
def anonymous_grafana_exposed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Grafana that needs no login, as for Ray's embedded panels, is not open to the outside."""
    values = subject.body["values"]
    grafana = values["grafana"] if is_chart(subject, STACK_CHART) else values
    at = grafana["grafana.ini"]["auth.anonymous"]["enabled"]
    if str(at.raw).lower() != "true" or not _is_on(grafana):
        return
    ways = [grafana["ingress"]] if grafana["ingress"]["enabled"].flag() else []
    if grafana["service"]["type"].text() == "LoadBalancer":
        ways.append(grafana["service"])
    for way in ways:
        hints = f"{mapping(way['annotations'])} {way['ingressClassName'].raw}".lower()
        if "internal" not in hints and "auth" not in hints and not way["loadBalancerSourceRanges"]:
            public = "internet-facing" in hints or way.path[-1] == "service"
            yield (error if public else warning)(
                at,
                f"Grafana allows anonymous access and is exposed by its {way.path[-1]}, so "
                "whoever reaches it can query every metric.",
                "Make it internal, or turn auth.anonymous off.",
            )


@rule("monitoring/no-volume", HELM_RELEASE, "monitoring.coreos.com/Prometheus", pack="production")
def no_volume(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Prometheus has a volume or writes elsewhere. Otherwise a restart loses every metric."""
    if subject.kind == HELM_RELEASE:
        part = subject.body["values"]["prometheus"]
        if not is_chart(subject, STACK_CHART) or not _is_on(part):
            return
        spec, key = part["prometheusSpec"], "storageSpec"
    else:
        spec, key = subject.body["spec"], "storage"
    if not spec[key]["volumeClaimTemplate"] and not spec["remoteWrite"].raw:
        message = "Prometheus keeps its data in an emptyDir, and loses it with the pod."
        yield warning(spec[key], message, f"Set {key}.volumeClaimTemplate.")


@rule("monitoring/no-receiver", HELM_RELEASE, pack="production")
def no_receiver(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Alertmanager sends alerts somewhere. The chart's only receiver discards them."""
    part = subject.body["values"]["alertmanager"]
    if not is_chart(subject, STACK_CHART) or not _is_on(part) or part["stringConfig"].raw:
        return
    spec = part["alertmanagerSpec"]
    elsewhere = ("useExistingSecret", "configSecret", "alertmanagerConfiguration")
    if any(spec[key].raw for key in (*elsewhere, "alertmanagerConfigSelector")):
        return
    if not any(mapping(receiver).keys() - {"name"} for receiver in part["config"]["receivers"]):
        message = "Alertmanager has no receiver that notifies anyone."
        yield warning(part["config"]["receivers"], message, "Add one, and route alerts to it.")


@rule("monitoring/undefined-receiver", HELM_RELEASE, "monitoring.coreos.com/AlertmanagerConfig")
def undefined_receiver(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every route names a receiver that is defined, or the whole configuration is dropped.

    The chart's default routes name `null`, and a list of your own receivers replaces that one.
    """
    chart = is_chart(subject, STACK_CHART)
    config = subject.body["values"]["alertmanager"]["config"] if chart else subject.body["spec"]
    names = [name_of(receiver) for receiver in config["receivers"]]
    if not names and chart:
        names = ["null"]
    root = config["route"]
    if chart and "null" not in names and not (root["receiver"] and root["routes"]):
        message = "The chart's default routes name the receiver 'null', which this list drops."
        yield error(config["receivers"], message, "Add a receiver with name: 'null'.")
    routes = [root]
    while routes:
        route = routes.pop()
        routes += route["routes"]
        if (name := route["receiver"].text()) and name not in names:
            message = (
                f"The receiver '{name}' is undefined; there are: {listed(names, empty='none')}."
            )
            yield error(route["receiver"], message, "Define it under receivers.")


@rule("monitoring/unpinned-chart", HELM_RELEASE)
def unpinned_chart(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The monitoring and GPU charts have a version. Their defaults and CRDs change often."""
    charts = (STACK_CHART, PLUGIN_CHART, EXPORTER_CHART, OPERATOR_CHART)
    version = subject.body["version"]
    if any(is_chart(subject, chart) for chart in charts) and not _EXACT.match(version.text() or ""):
        message = "The chart has no exact version, so any update may install a newer one."
        yield warning(version, message, "Set version.")
