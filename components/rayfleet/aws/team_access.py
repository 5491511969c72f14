"""The component that gives teams' IAM roles access to an EKS cluster."""

from collections.abc import Mapping

import pulumi

from rayfleet.aws.resources import AwsComponent
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.team_access import render_team_access
from rayfleet.spec.teams.team import TeamSpec


class TeamAccess(AwsComponent):
    """Access entries that put each of the `members.roles` in its teams' groups. It takes all the
    cluster's teams, by name, because EKS gives a role one entry."""

    def __init__(
        self,
        name: str,
        teams: Mapping[str, TeamSpec],
        *,
        cluster: ClusterHandle,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, render_team_access(name, teams, cluster), opts)
        self.register_outputs({})
