"""Teams on Karmada's control plane."""

from rayfleet.conventions.labels import SKIP_PROPAGATION_LABEL
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.teams.admission import admission_policy
from rayfleet.render.teams.role import control_plane_access
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.teams.team import TeamSpec


def fleet_teams(stack: StackSpec) -> dict[str, TeamSpec]:
    return dict(sorted(stack.teams.items())) if stack.karmada else {}


def control_plane_namespace(team: str, spec: TeamSpec) -> Data:
    """The team's namespace. Karmada must not propagate it: each member has its own."""
    labels = {SKIP_PROPAGATION_LABEL: "true"}
    return kubernetes_object("v1", "Namespace", spec.namespace_of(team), labels=labels)


def render_fleet_team(team: str, spec: TeamSpec) -> list[Manifest]:
    """The team's admission policy and RBAC, without its namespace."""
    bodies = [*admission_policy(team, spec, places=True), *control_plane_access(team, spec)]
    return [Manifest(body, ("teams", team)) for body in bodies]
