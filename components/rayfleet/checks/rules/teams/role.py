"""Objects that a team's role does not let its members apply."""

from collections.abc import Iterator

from rayfleet.checks.model.teams import submitting_team
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.teams.names import NAMESPACED_NAME, WRITTEN_KINDS


@rule("teams/outside-role", needs_others=True)
def outside_role(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """What a team applies is in its namespace, and of a kind that its role may create.

    This judges a team's own stack, and manifests that are checked with `--team`.
    """
    if subject.implied or not (limits := scope.derived(submitting_team)):
        return
    metadata, ask = subject.body["metadata"], "Ask the platform's owners to deploy it"
    if subject.kind not in WRITTEN_KINDS:
        yield error(
            subject.body["kind"],
            f"The role of team {limits.team} cannot create a {subject.kind}.",
            f"{ask}, or run its pods as a Ray workload or a Volcano Job.",
        )
    elif subject.namespace != limits.namespace:
        message = f"Team {limits.team} has only the namespace {limits.namespace}."
        yield error(metadata["namespace"], message, "Use that one.")
    elif subject.kind == "networking.k8s.io/NetworkPolicy" and subject.name == NAMESPACED_NAME:
        message = f"This name belongs to the NetworkPolicy that isolates team {limits.team}."
        yield error(metadata["name"], message, "Rename it.")
