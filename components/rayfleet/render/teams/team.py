"""One team's objects on one cluster."""

from rayfleet.conventions.labels import POD_SECURITY_LABEL, QUEUE_ANNOTATION, TEAM_LABEL
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.platform import Platform
from rayfleet.render.teams.admission import admission_policy, boundary_guard
from rayfleet.render.teams.boundary import network_boundary
from rayfleet.render.teams.role import cluster_access
from rayfleet.render.teams.stores import store_credentials
from rayfleet.spec.teams.team import TeamSpec


def team_namespace(team: str, spec: TeamSpec) -> Data:
    labels = {TEAM_LABEL: team, POD_SECURITY_LABEL: spec.pod_security}
    annotations = {QUEUE_ANNOTATION: spec.queues[0]}
    name = spec.namespace_of(team)
    return kubernetes_object("v1", "Namespace", name, labels=labels, annotations=annotations)


def render_team(team: str, spec: TeamSpec, platform: Platform) -> list[Manifest]:
    """All but the namespace. RBAC is last, so members never have access without the limits."""
    origin = ("teams", team)
    manifests = [
        Manifest(body, origin) for body in admission_policy(team, spec, kueue=platform.kueue)
    ]
    if spec.network.policy:
        at = (*origin, "network")
        bodies = [network_boundary(team, spec, platform, at), *boundary_guard(team, spec)]
        manifests += (Manifest(body, at) for body in bodies)
    manifests += (
        Manifest(body, (*origin, "stores")) for body in store_credentials(team, spec, platform)
    )
    return [*manifests, *(Manifest(body, origin) for body in cluster_access(team, spec))]
