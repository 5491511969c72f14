"""Kueue's configuration, where its ConfigMap is in the input."""

from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, releases, strings
from rayfleet.checks.model.embedded import embedded_yaml
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.operators import CONFIG_KEY
from rayfleet.versions import KUEUE_CHART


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
        return framework in strings(self.root["integrations"]["frameworks"])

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


def kueue_config(scope: Scope) -> KueueConfig | None:
    for subject in scope.of_kind("ConfigMap"):
        if "config.kueue.x-k8s.io/" in known(at := subject.body["data"][CONFIG_KEY]):
            gates = {
                known(gate["name"]): gate["enabled"].raw is True
                for release in releases(scope, KUEUE_CHART.name)
                for gate in release.body["values"]["controllerManager"]["featureGates"]
            }
            return KueueConfig(subject, embedded_yaml(at).root, gates)
    return None
