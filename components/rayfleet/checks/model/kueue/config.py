"""Kueue's configuration, where the input has it."""

from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, known, releases, strings
from rayfleet.checks.model.embedded import Embedded, embedded_yaml
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.operators import CONFIG_KEY
from rayfleet.versions import KUEUE_CHART

_GROUP = "config.kueue.x-k8s.io"
_CONFIGURATION = f"{_GROUP}/Configuration"
CONFIG_KINDS = ("ConfigMap", HELM_RELEASE, _CONFIGURATION)


@dataclass(frozen=True)
class KueueConfig:
    subject: Subject
    root: Field
    chart_gates: dict[str, bool]

    def has_gate(self, gate: str) -> bool | None:
        """None where a flag of its Deployment could still turn it on."""
        written = self.root["featureGates"][gate].flag()
        if written is None and (self.subject.implied or gate in self.chart_gates):
            return self.chart_gates.get(gate, False)
        return written

    def integrates(self, framework: str) -> bool:
        return framework in (strings(self.root["integrations"]["frameworks"]) or ["batch/job"])

    def ignores(self, resource: str) -> bool:
        """Whether Kueue leaves a resource out of its counts, or counts it as another."""
        resources = self.root["resources"]
        replaced = (
            t["input"].text()
            for t in resources["transformations"]
            if t["strategy"].raw == "Replace"
        )
        return resource in replaced or resource.startswith(
            tuple(strings(resources["excludeResourcePrefixes"]))
        )


def config_in(subject: Subject) -> Embedded | None:
    if subject.kind == _CONFIGURATION:
        return Embedded(subject.body)
    at = subject.body["data"][CONFIG_KEY]
    if is_chart(subject, KUEUE_CHART.name):
        at = subject.body["values"]["managerConfig"]["controllerManagerConfigYaml"]
    return embedded_yaml(at) if f"{_GROUP}/" in known(at) else None


def kueue_config(scope: Scope) -> KueueConfig | None:
    for subject in scope.of_kind(*CONFIG_KINDS):
        if config := config_in(subject):
            gates = {
                known(gate["name"]): gate["enabled"].raw is True
                for release in releases(scope, KUEUE_CHART.name)
                for gate in release.body["values"]["controllerManager"]["featureGates"]
            }
            return KueueConfig(subject, config.root, gates)
    return None
