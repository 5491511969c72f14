"""Values that NVIDIA's device plugin chart refuses."""

from collections.abc import Iterator

from rayfleet.checks.model.accessors import is_chart, known, mapping, namespace_of
from rayfleet.checks.model.gpu.agents import PLUGIN_CHART
from rayfleet.checks.model.gpu.plugin_config import MIG_STRATEGIES
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject

_MOFED_ON_BY_DEFAULT = ("0.19.0", "0.19.1", "0.19.2")


@rule("gpu/invalid-plugin-values", HELM_RELEASE)
def invalid_plugin_values(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The device plugin's chart gets a namespace of its own, and one source of configuration."""
    if not is_chart(subject, PLUGIN_CHART):
        return
    values, config = subject.body["values"], subject.body["values"]["config"]
    if namespace_of(subject) == "default" and not values["allowDefaultNamespace"].flag():
        message = "The chart refuses the namespace default."
        report = error if subject.namespace else warning
        yield report(subject.body["chart"], message, "Install it in another one.")
    if values["namespace"].raw:
        message = "The chart refuses a value called namespace."
        yield error(values["namespace"], message, "Set the release's namespace instead.")
    if config["name"].raw and config["map"].raw:
        yield error(config, "The chart refuses config.name beside config.map.", "Keep one.")
    files = mapping(config["map"])
    chosen = config["default"].raw or config["fallbackStrategies"] or "default" in files
    if len(files) > 1 and not chosen:
        yield error(config, "config.map has several entries and no default.", "Set config.default.")
    if values["migStrategy"].text() not in (None, *MIG_STRATEGIES):
        message = f"migStrategy '{values['migStrategy'].raw}' is unknown."
        yield error(values["migStrategy"], message, "Write none, single or mixed.")


@rule("gpu/mofed-clashes-with-efa", HELM_RELEASE)
def mofed_clashes_with_efa(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Device plugin 0.19.0 to 0.19.2 has `mofedEnabled` set.

    Those releases turn it on by default, and then claim the devices that EFA's plugin hands out.
    """
    at, version = subject.body["values"]["mofedEnabled"], known(subject.body["version"])
    if is_chart(subject, PLUGIN_CHART) and version.lstrip("v") in _MOFED_ON_BY_DEFAULT and not at:
        message = f"Plugin {version} turns MOFED on by default, which clashes with EFA."
        yield warning(at, message, "Set mofedEnabled: false, or use 0.19.3 or later.")
