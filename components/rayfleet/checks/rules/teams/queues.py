"""The queues and priority classes that a team may use."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import is_chart
from rayfleet.checks.model.teams import limits_on, submitting_team, teams_in
from rayfleet.checks.model.volcano.gangs import GANG_KINDS, PLAIN_KINDS, gang_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.templates import pod_templates
from rayfleet.conventions.operators import NAMESPACE_QUEUE_WEBHOOK
from rayfleet.render.teams.names import SCHEDULED_BY_LABEL
from rayfleet.spec.problems import shown
from rayfleet.versions import VOLCANO_CHART


@rule("teams/foreign-queue", *GANG_KINDS, *PLAIN_KINDS, needs_others=True)
def foreign_queue(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload in a team's namespace names one of the team's queues.

    The team's admission policy refuses it otherwise. Scheduled Ray jobs, plain pods and PodGroups
    may name none, and go to the team's first.
    """
    if not (limits := limits_on(subject, scope)) or not limits.has_volcano:
        return
    at = gang_of(subject).queue
    name = at.text()
    if subject.kind == kinds.POD_GROUP and name in (None, "default"):
        return
    if name is None and (subject.kind in PLAIN_KINDS or _is_scheduled(subject)):
        return
    if (name or "default") not in limits.queues:
        message = f"Team {limits.team} may not use the queue {shown(name or 'default')}"
        yield error(
            at,
            message + ("." if name else ", which takes what names none."),
            f"Name one of its own: {', '.join(limits.queues)}.",
        )


def _is_scheduled(subject: Subject) -> bool:
    from_schedule = subject.body["metadata"]["labels"][SCHEDULED_BY_LABEL]
    return subject.kind == kinds.RAY_CRON_JOB or bool(
        subject.kind in kinds.RAY_KINDS and from_schedule
    )


@rule("teams/foreign-priority-class", *GANG_KINDS, *PLAIN_KINDS, needs_others=True)
def foreign_priority_class(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload in a team's namespace, and its pods, name only the team's priority classes.

    The team's admission policy refuses it otherwise.
    """
    if not (limits := limits_on(subject, scope)):
        return
    places = [pod.spec["priorityClassName"] for pod in pod_templates(subject)]
    reported = {None, "", *limits.priority_classes}
    for at in (gang_of(subject).priority_class, *places):
        if (name := at.text()) not in reported:
            reported.add(name)
            yield error(
                at,
                f"Team {limits.team} may not use the priority class {shown(name)}. Its own: "
                f"{', '.join(limits.priority_classes) or 'none'}.",
                f"Remove it, or add it to rayfleet:teams.{limits.team}.priorityClasses.",
            )


@rule("teams/queue-used-from-outside", *GANG_KINDS, *PLAIN_KINDS, needs_others=True)
def queue_used_from_outside(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload that names a team's queue is in the team's namespace.

    From anywhere else it uses up the team's share, out of the team's sight and its limits.
    """
    teams = scope.derived(teams_in)
    if not teams or limits_on(subject, scope) or scope.derived(submitting_team):
        return
    at = gang_of(subject).queue
    name = at.text()
    owner = next((one for one in teams.values() if name in one.queues), None)
    if owner and name != "default":
        fix = f"Put it in the namespace {owner.namespace}"
        yield warning(
            at,
            f"The queue {name} is team {owner.team}'s, and this is outside the team's namespace.",
            fix + ("." if subject.namespace else f", or check it with --team {owner.team}."),
        )


@rule("teams/scheduled-runs-refused", HELM_RELEASE, needs_others=True)
def scheduled_runs_refused(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """On a cluster with teams, Volcano runs its `/podgroups/mutate` webhook.

    KubeRay passes no queue to the runs of a scheduled job, and only this webhook gives them their
    team's. Without it they ask for `default`, are refused, and never start.
    """
    if not is_chart(subject, VOLCANO_CHART.name) or not scope.derived(teams_in):
        return
    at = subject.body["values"]["custom"]["enabled_admissions"]
    if NAMESPACE_QUEUE_WEBHOOK not in (at.text() or ""):
        yield warning(
            at,
            f"Without {NAMESPACE_QUEUE_WEBHOOK}, no scheduled Ray job of a team can start.",
            "Add it to enabled_admissions.",
        )
