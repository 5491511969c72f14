"""The EKS access entries of teams' members."""

from collections.abc import Mapping

from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.resources import Resources, digest
from rayfleet.render.bundle import AwsResource
from rayfleet.spec.teams.team import TeamSpec, group_of


def render_team_access(
    name: str, teams: Mapping[str, TeamSpec], cluster: ClusterHandle
) -> list[AwsResource]:
    """One access entry for each IAM role, with the Kubernetes groups of all its teams. An entry has
    no access policy, so it grants only what the teams' Roles do."""
    memberships: dict[str, list[str]] = {}
    for team, spec in sorted(teams.items()):
        for arn in set(spec.members.roles):
            memberships.setdefault(arn, []).append(team)
    resources = Resources(name, cluster.tags, ("teams",))
    for arn, names in sorted(memberships.items()):
        inputs = {
            "clusterName": cluster.name_input,
            "principalArn": arn,
            "kubernetesGroups": [group_of(team) for team in names],
        }
        resources.add(
            types.ACCESS_ENTRY,
            f"{arn.rpartition('/')[2]}-{digest(arn, 6)}",
            inputs,
            after=cluster.ready,
            origin=("teams", names[0], "members", "roles"),
            delete_before_replace=True,
        )
    return resources.made
