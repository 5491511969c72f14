"""Monitors and rules that no Prometheus server in the input selects."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart
from rayfleet.checks.model.monitoring.prometheuses import (
    RULE,
    SELECTOR_PREFIXES,
    Server,
    servers,
    why_not_selected,
)
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject


@rule("monitoring/not-selected-by-prometheus", *SELECTOR_PREFIXES, needs_others=True)
def not_selected_by_prometheus(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Some Prometheus in the input selects each monitor and rule.

    By default kube-prometheus-stack picks only objects labelled `release: <its release name>`,
    and an empty selector in its values does not change that.
    """
    candidates = scope.derived(servers)
    if subject.kind == RULE:
        rulers = scope.of_kind("monitoring.coreos.com/ThanosRuler")
        candidates = [*candidates, *(Server(ruler, ruler.body["spec"]) for ruler in rulers)]
    refusals = [why_not_selected(server, subject, scope) for server in candidates]
    if refusals and all(refusals) and (first := refusals[0]):
        message = f"{candidates[0].owner} ignores this object: {first[0]}."
        yield warning(subject.body["metadata"]["labels"], message, first[1])


@rule("monitoring/chart-monitor-not-selected", HELM_RELEASE, needs_others=True)
def chart_monitor_not_selected(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Some Prometheus selects the ServiceMonitor that dcgm-exporter or the GPU operator makes."""
    values = subject.body["values"]
    if is_chart(subject, "dcgm-exporter"):
        at = values["serviceMonitor"]
    elif is_chart(subject, "gpu-operator") and values["dcgmExporter"]["enabled"].raw is not False:
        at = values["dcgmExporter"]["serviceMonitor"]
    else:
        return
    if at["enabled"].flag() is False:
        return
    labels = at["additionalLabels"].texts()
    body = Field({"metadata": {"labels": labels}})
    monitor = Subject("monitoring.coreos.com/ServiceMonitor", "", subject.namespace, body)
    candidates = scope.derived(servers)
    refusals = [why_not_selected(server, monitor, scope) for server in candidates]
    if refusals and all(refusals) and (first := refusals[0]):
        message = f"{candidates[0].owner} ignores this chart's ServiceMonitor: {first[0]}."
        yield warning(at["additionalLabels"], message, first[1])
