"""Prometheus servers, and the monitors and rules that each selects."""

from typing import NamedTuple

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import labels_of, namespace_of, releases
from rayfleet.checks.model.kubernetes.syntax import selector_text
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import NAMESPACE_NAME_LABEL

STACK_CHART = "kube-prometheus-stack"
RULE = "monitoring.coreos.com/PrometheusRule"
SELECTOR_PREFIXES = {
    "monitoring.coreos.com/PodMonitor": "podMonitor",
    "monitoring.coreos.com/ServiceMonitor": "serviceMonitor",
    "monitoring.coreos.com/Probe": "probe",
    "monitoring.coreos.com/ScrapeConfig": "scrapeConfig",
    RULE: "rule",
}


class Server(NamedTuple):
    owner: Subject
    spec: Field
    from_chart: bool = False

    def selectors(self, prefix: str) -> tuple[Field, Field]:
        """Of objects and of namespaces, as the operator sees them."""
        objects, spaces = self.spec[f"{prefix}Selector"], self.spec[f"{prefix}NamespaceSelector"]
        if not self.from_chart:
            return objects, spaces
        if not objects.raw:
            by_release = self.spec[f"{prefix}SelectorNilUsesHelmValues"].flag() is not False
            objects = Field({"matchLabels": {"release": self.owner.name}} if by_release else {})
        return objects, spaces or Field({})


def servers(scope: Scope) -> list[Server]:
    own = scope.of_kind("monitoring.coreos.com/Prometheus", "monitoring.coreos.com/PrometheusAgent")
    return [Server(subject, subject.body["spec"]) for subject in own] + [
        Server(release, release.body["values"]["prometheus"]["prometheusSpec"], from_chart=True)
        for release in releases(scope, STACK_CHART)
        if release.body["values"]["prometheus"]["enabled"].raw is not False
    ]


def namespace_matches(selector: Field, name: str, scope: Scope) -> bool:
    """Whether a namespace selector may match. False only if it certainly does not."""
    namespace = scope.find("Namespace", name)
    labels = {NAMESPACE_NAME_LABEL: name}
    keys = {
        *selector["matchLabels"].texts(),
        *(t["key"].text() for t in selector["matchExpressions"]),
    }
    if namespace is None and not keys <= labels.keys():
        return True
    return selects(selector, labels | (labels_of(namespace) if namespace else {}))


def why_not_selected(server: Server, subject: Subject, scope: Scope) -> tuple[str, str] | None:
    """Why the server does not pick the object up, and the fix."""
    prefix, namespace = SELECTOR_PREFIXES[subject.kind], namespace_of(subject)
    objects, spaces = server.selectors(prefix)
    if not objects:
        return f"it has no {prefix}Selector, which selects none", f"Set {prefix}Selector: {{}}."
    if "{{" not in str(objects.raw) and not selects(
        objects, subject.body["metadata"]["labels"].texts()
    ):
        fix = f", or set {prefix}SelectorNilUsesHelmValues: false" if server.from_chart else ""
        return f"its {prefix}Selector needs the labels {selector_text(objects)}", f"Add them{fix}."
    if not spaces and namespace != namespace_of(server.owner):
        why = f"with no {prefix}NamespaceSelector it looks only in its own namespace"
        return why, f"Set {prefix}NamespaceSelector: {{}} there."
    if not namespace_matches(spaces, namespace, scope):
        why = f"its {prefix}NamespaceSelector needs {selector_text(spaces)}"
        return why, f"Label namespace {namespace} so."
    return None
