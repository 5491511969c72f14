"""The scheduler's configuration, from its ConfigMap or from the chart's values."""

from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart
from rayfleet.checks.model.embedded import Embedded, embedded_yaml
from rayfleet.checks.model.go_flags import GO_TRUE, comma_list
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject, per_subject
from rayfleet.conventions.operators import SCHEDULER_CONFIG_KEY
from rayfleet.versions import VOLCANO_CHART

CONFIG_KINDS = ("ConfigMap", HELM_RELEASE)

_CHART_DEFAULT = {
    "actions": "enqueue, allocate, backfill",
    "tiers": [
        {"plugins": [{"name": name} for name in names.split()]}
        for names in (
            "priority gang conformance",
            "overcommit drf predicates proportion nodeorder binpack",
        )
    ],
}


@dataclass(frozen=True)
class Scheduler:
    subject: Subject
    at: Field
    config: Embedded
    actions: list[str]
    tiers: list[dict[str, Field]]
    plugins: dict[str, Field]

    def place(self, inside: Field) -> Field:
        """The field to report for `inside`.

        The chart's default is not in the input, so a fault in it is reported at the value that
        would override it.
        """
        return inside if self.at else self.at

    @property
    def spares_all(self) -> bool:
        """Whether `preempt` is told in every plugin of the first tier to evict nothing."""
        first = self.tiers[0] if self.tiers else {}
        switches = (plugin["enablePreemptable"].raw for plugin in first.values())
        return {"priority", "conformance"} <= first.keys() and all(one is False for one in switches)

    def does(self, action: str) -> bool:
        """Whether `reclaim` or `preempt` is on, for single pods or for gangs."""
        if action == "preempt" and self.spares_all:
            return False
        return action in self.actions or f"gang{action}" in self.actions


def chart_values(subject: Subject) -> Field:
    """`custom`, if this is a release of Volcano's chart."""
    return (
        subject.body["values"]["custom"] if is_chart(subject, VOLCANO_CHART.name) else Field(None)
    )


@per_subject
def scheduler_of(subject: Subject) -> Scheduler | None:
    if is_chart(subject, VOLCANO_CHART.name):
        at = chart_values(subject)["scheduler_config_override"]
        config = embedded_yaml(at) if at else Embedded(Field(_CHART_DEFAULT))
    else:
        at = subject.body["data"][SCHEDULER_CONFIG_KEY]
        config = embedded_yaml(at)
    if at and type(at.raw) is not str:
        return None
    if not at and not config.root:
        return None
    tiers = [
        {name: plugin for plugin in tier["plugins"] if (name := plugin["name"].text())}
        for tier in config.root["tiers"]
    ]
    plugins = {name: plugin for tier in tiers for name, plugin in tier.items()}
    return Scheduler(subject, at, config, comma_list(config.root["actions"].text()), tiers, plugins)


def scheduler_in(scope: Scope) -> Scheduler | None:
    """The scheduler's configuration. None unless the input has exactly one that can be read."""
    return scope.derived(_only_scheduler)


def _only_scheduler(scope: Scope) -> Scheduler | None:
    found = [s for s in map(scheduler_of, scope.of_kind(*CONFIG_KINDS)) if s]
    # A ConfigMap that is applied replaces the chart's; an implied one only repeats it.
    for candidates in (
        [s for s in found if s.subject.kind == "ConfigMap" and not s.subject.implied],
        [s for s in found if s.subject.kind == HELM_RELEASE],
        found,
    ):
        if candidates:
            return candidates[0] if len(candidates) == 1 and candidates[0].actions else None
    return None


def is_on(switch: Field) -> bool:
    return switch.raw is True or switch.raw in GO_TRUE


def configured_by(subject: Subject, scope: Scope) -> Scheduler | None:
    """The scope's scheduler, if this is the object that configures it."""
    scheduler = scheduler_in(scope)
    return scheduler if scheduler and scheduler.subject is subject else None
