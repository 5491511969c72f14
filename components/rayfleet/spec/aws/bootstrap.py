"""The rayfleet:bootstrap section: the state bucket, secrets key and CI roles of an account."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field

from rayfleet.spec.aws.values import EksName, Tags
from rayfleet.spec.aws.zones import Region
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import matching, name_of_at_most

GITHUB_ISSUER = "token.actions.githubusercontent.com"
PREVIEW_ENVIRONMENT = "preview"

_RESERVED = {
    PREVIEW_ENVIRONMENT: "Pull requests run in the GitHub environment of this name.",
    "bootstrap": "This stack's own state is kept under this name.",
}

ShortName = Annotated[str, name_of_at_most(24)]
Repository = Annotated[
    str,
    matching(
        r"[\w-]+/[\w.-]+|[\w-]+@\d+/[\w.-]+@\d+",
        "repository",
        "Write OWNER/NAME, or OWNER@ID/NAME@ID, with no wildcard.",
    ),
]
Branch = Annotated[str, matching(r"\w[\w./-]*", "branch", "Give one name, with no wildcard.")]
ProviderArn = Annotated[
    str,
    matching(
        rf"arn:aws[a-z-]*:iam::\d{{12}}:oidc-provider/{GITHUB_ISSUER}",
        "provider ARN",
        f"Write it like arn:aws:iam::111122223333:oidc-provider/{GITHUB_ISSUER}.",
    ),
]
StateBucket = Annotated[
    str,
    matching(
        r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]",
        "bucket name",
        "Use 3 to 63 lower-case letters, digits and '-'.",
    ),
]
BucketPattern = Annotated[
    str,
    matching(
        r"[a-z0-9][a-z0-9.-]{2,62}\*?",
        "bucket name",
        "Give a name, or at least 3 characters of one and then '*'.",
    ),
]
StackName = Annotated[str, matching(r"\w[\w.-]*", "stack name", "Use letters, digits, -, _ and .")]
RunnerLabel = Annotated[str, matching(r"\w[\w.=:/-]*", "runner label", "Give one with no space.")]


def bootstrap_stack_problems(sections: set[str]) -> Iterator[Problem]:
    """A stack has clusters or a bootstrap section. A bootstrap stack deploys nothing else."""
    if "bootstrap" not in sections:
        yield Problem(("clusters",), "This key is required.", "Add it.")
        return
    for section in sorted(sections - {"bootstrap", "secrets", "waivers"}):
        yield Problem(
            (section,),
            "A stack with rayfleet:bootstrap makes the roles that deploy the others.",
            "Move this section to a stack of its own.",
        )


class GitHubSpec(Spec):
    repository: Repository
    """As the subject of its tokens has it: `OWNER@ID/NAME@ID` if it was created after 15 July
    2026 or has opted in, else `OWNER/NAME`."""
    branch: Branch = "main"
    """The only branch that may deploy."""
    provider_arn: ProviderArn | None = None
    """The account's OIDC provider for GitHub, where there is one. Left out, it is created."""


class EnvironmentSpec(Spec):
    stacks: list[StackName] | None = Field(default=None, min_length=1)
    """Its stacks, in the order in which to deploy them. Left out, the one with its name."""
    clusters: list[EksName] | None = Field(default=None, min_length=1)
    """Their clusters' keys, and their names in EKS where those differ. Left out, its own name."""
    buckets: list[BucketPattern] = Field(default_factory=list)
    """The buckets that they create or write to. A name may end in `*`."""
    runner: list[RunnerLabel] = Field(default=["ubuntu-24.04"], min_length=1)
    """The labels of GitHub runners that can reach its clusters."""
    karpenter: bool = False
    """True lets its clusters have Karpenter, whose role launches and terminates instances."""
    deploy_statements: list[Freeform] = Field(default_factory=list)
    """Further IAM statements for its deploy role."""
    boundary_statements: list[Freeform] = Field(default_factory=list)
    """Further IAM statements for the boundary of the roles that it creates."""


class BootstrapSpec(Spec):
    region: Region
    """Where the bucket and the key are."""
    state_bucket: StateBucket
    """The name of the new bucket for Pulumi's state."""
    github: GitHubSpec
    """The repository whose workflows get the roles."""
    environments: dict[ShortName, EnvironmentSpec] = Field(min_length=1)
    """One deploy role for each, by the name of its GitHub environment."""
    name: ShortName = "rayfleet"
    """The start of the roles' and policies' names, which are unique in an account."""
    tags: Tags = Field(default_factory=dict, max_length=30)
    """Tags for every resource."""

    def clusters_of(self, environment: str) -> list[str]:
        return sorted(set(self.environments[environment].clusters or [environment]))

    def problems(self) -> Iterator[Problem]:
        owners: dict[str, str] = {}
        for name, environment in sorted(self.environments.items()):
            at = ("environments", name)
            if name in _RESERVED:
                yield Problem(at, _RESERVED[name], "Rename the environment.")
            for cluster in self.clusters_of(name):
                if owners.setdefault(cluster, name) != name:
                    message = f"Environment {owners[cluster]} has cluster {cluster} too."
                    yield Problem((*at, "clusters"), message, "Keep it in one.")
            for index, pattern in enumerate(environment.buckets):
                if fnmatchcase(self.state_bucket, pattern):
                    yield Problem(
                        (*at, "buckets", index),
                        f"{pattern} covers the state bucket, and so every environment's state.",
                        "Make it narrower, or rename the state bucket.",
                    )
