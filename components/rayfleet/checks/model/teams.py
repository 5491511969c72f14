"""The teams of a scope, read from their admission policies."""

from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import TEAM_LABEL
from rayfleet.render.teams import names

POLICY = "admissionregistration.k8s.io/ValidatingAdmissionPolicy"
_SUBMITTER = "rayfleet:Submitter"


@dataclass(frozen=True)
class TeamLimits:
    team: str
    namespace: str
    queues: list[str]
    priority_classes: list[str]
    local_queues: list[str]
    """Empty unless it must go through Kueue."""
    has_volcano: bool


def teams_in(scope: Scope) -> dict[str, TeamLimits]:
    """By namespace."""
    found = {}
    for policy in scope.of_kind(POLICY):
        metadata = policy.body["metadata"]
        team, notes = metadata["labels"][TEAM_LABEL].text(), metadata["annotations"]
        namespace = notes[names.NAMESPACE_ANNOTATION].text()
        queues = _names_in(notes[names.QUEUES_ANNOTATION])
        if team and namespace and queues:
            classes = _names_in(notes[names.PRIORITY_CLASSES_ANNOTATION])
            local = _names_in(notes[names.LOCAL_QUEUES_ANNOTATION])
            has_volcano = not notes[names.WITHOUT_VOLCANO_ANNOTATION]
            found[namespace] = TeamLimits(team, namespace, queues, classes, local, has_volcano)
    return found


def limits_on(subject: Subject, scope: Scope) -> TeamLimits | None:
    return scope.derived(teams_in).get(subject.namespace or "default")


def namespace_queue(subject: Subject, scope: Scope) -> str:
    """The queue of a gang that names none."""
    limits = limits_on(subject, scope)
    return limits.queues[0] if limits else "default"


def submitter(team: str) -> Subject:
    """A marker among a scope's subjects: members of this team will apply the others."""
    return Subject(_SUBMITTER, team, None, Field({}), implied=True)


def submitting_team(scope: Scope) -> TeamLimits | None:
    named = {subject.name for subject in scope.of_kind(_SUBMITTER)}
    return next((one for one in scope.derived(teams_in).values() if one.team in named), None)


def _names_in(annotation: Field) -> list[str]:
    return [name for name in (annotation.text() or "").split(",") if name]
