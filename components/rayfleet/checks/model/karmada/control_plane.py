"""Karmada's control plane, from its chart values or its Deployments."""

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, items, known, mapping, releases
from rayfleet.checks.scope import Scope, Subject

CHART_KEYS = {
    "karmada-controller-manager": "controllerManager",
    "karmada-scheduler": "scheduler",
    "karmada-webhook": "webhook",
}


def is_host(release: Subject) -> bool:
    return known(release.body["values"]["installMode"]) in ("", "host")


def _from_arguments(container: Field) -> dict[str, bool]:
    feature_flags = {"PropagateDeps": True}
    words = [known(word) for word in (*items(container["command"]), *items(container["args"]))]
    for word in " ".join(words).replace("--feature-gates=", "").replace(",", " ").split():
        name, equals, value = word.partition("=")
        feature_flags[name] = not equals or value.lower() == "true"
    return feature_flags


def _from_values(component: Field) -> dict[str, bool]:
    flags = {f"--{name}": value for name, value in mapping(component["extraCommandArgs"]).items()}
    every = {**mapping(component["featureGates"]), **flags}
    return {name: str(value).lower() == "true" for name, value in every.items()}


def feature_flags(scope: Scope) -> dict[str, dict[str, bool]]:
    """The gates and flags of each component whose chart or Deployment is in the input."""
    found = {
        name: _from_values(release.body["values"][key])
        for release in releases(scope, "karmada")
        if is_host(release)
        for name, key in CHART_KEYS.items()
    }
    for deployment in scope.of_kind("apps/Deployment"):
        if deployment.name in CHART_KEYS:
            container = deployment.body["spec"]["template"]["spec"]["containers"][0]
            found[deployment.name] = _from_arguments(container)
    return found


def host_values(release: Subject) -> Field | None:
    """A release's values, or None unless it installs a Karmada control plane."""
    return release.body["values"] if is_chart(release, "karmada") and is_host(release) else None
