"""The values of Volcano's chart."""

from collections.abc import Iterator

from rayfleet.checks.model.accessors import is_chart
from rayfleet.checks.model.embedded import noun, wrong_types
from rayfleet.checks.model.go_flags import comma_list
from rayfleet.checks.model.volcano.scheduler import chart_values
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.render.volcano.agent import FEATURES
from rayfleet.spec.problems import choices, shown
from rayfleet.versions import VOLCANO_CHART

_OVERRIDES = {"scheduler_config_override": str, "controller_config_override": dict}
_COMMON_VALUES = (
    *_OVERRIDES, "admission_config_override", "colocation_enable", "leader_elect_enable",
    "metrics_enable", "enabled_admissions", "agent_supported_features", "scheduler_replicas",
    "controller_replicas", "admission_replicas", "scheduler_feature_gates", "default_tolerations",
    "agent_tolerations", "default_ns", "agent_ns",
)  # fmt: skip
_QUEUE_GATE = "SchedulingGatesQueueAdmission=true"


@rule("volcano/chart-override-type", HELM_RELEASE)
def chart_override_type(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """scheduler_config_override is a string, and controller_config_override a map.

    The chart fails to render the first as a map. It renders the second as a string into something
    that the controller cannot load.
    """
    for at, expected in wrong_types(chart_values(subject), _OVERRIDES):
        yield error(at, f"{at.path[-1]} is {noun(at.raw)}.", f"Write it as {expected}.")


@rule("volcano/replicas-without-leader", HELM_RELEASE)
def replicas_without_leader(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """More than one scheduler or controller comes with leader election.

    It is off by default, so each replica would bind and create pods by itself.
    """
    values = chart_values(subject)
    for key in ("scheduler_replicas", "controller_replicas"):
        if (values[key].integer() or 1) > 1 and values["leader_elect_enable"].raw not in (
            True,
            "true",
        ):
            yield error(
                values[key],
                f"{key} is {values[key].raw} and leader_elect_enable is off, so all of them act "
                "at once.",
                "Set custom.leader_elect_enable: true.",
            )


@rule("volcano/chart-value-surprises", HELM_RELEASE)
def chart_value_surprises(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The chart's values do what they appear to.

    They stand under `custom`. `metrics_enable` installs a second Prometheus and Grafana. The agent
    ignores a feature that it does not know. Queue admission gates need the pod webhook.
    """
    if not is_chart(subject, VOLCANO_CHART.name):
        return
    top, values = subject.body["values"], chart_values(subject)
    for key in _COMMON_VALUES:
        for at in filter(None, (top[key], top["basic"][key])):
            yield warning(at, f"The chart ignores {key} here.", "Move it under custom.")
    if values["metrics_enable"].raw is True:
        yield warning(
            values["metrics_enable"],
            "metrics_enable installs a private Prometheus, Grafana and kube-state-metrics.",
            "Remove it: the scheduler and controller serve metrics anyway.",
        )
    features, known = values["agent_supported_features"], [*FEATURES.values(), "Resources", "*"]
    for name in comma_list(features.text()):
        if name.removeprefix("-") not in known:
            yield warning(
                features, f"The agent has no feature {shown(name)}.", choices(name, known)
            )
    gates = values["scheduler_feature_gates"]
    if _QUEUE_GATE in (gates.text() or "") and not (
        _QUEUE_GATE in (values["admission_feature_gates"].text() or "")
        and "/pods/mutate" in (values["enabled_admissions"].text() or "")
    ):
        yield warning(
            gates,
            f"{_QUEUE_GATE} does nothing unless the webhook gates pods.",
            "Set it in admission_feature_gates too, and add /pods/mutate to enabled_admissions.",
        )
