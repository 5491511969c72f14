"""One team: who is in it, and what it may use."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.aws.values import PrincipalArn
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.network import DestinationSpec
from rayfleet.spec.ray.submit import SubmitSpec
from rayfleet.spec.references import (
    BUILT_IN_PRIORITY_CLASSES,
    ClusterName,
    PriorityClassName,
    QueueName,
    StoreName,
)
from rayfleet.spec.values import Name, matching, name_of_at_most

TeamName = Annotated[str, name_of_at_most(40)]
SubjectName = Annotated[
    str, matching(r"\S([^\n]*\S)?", "name", "Write it as the API server knows it, on one line.")
]

STORES_ACCOUNT = "team-stores"
"""The ServiceAccount whose pods reach the team's buckets, and the Secret with its stores' keys."""

_EVERYONE = ("system:authenticated", "system:unauthenticated", "system:serviceaccounts")


class MembersSpec(Spec):
    roles: list[PrincipalArn] = Field(default_factory=list)
    """IAM roles, which get an access entry on each of the team's EKS clusters."""
    groups: list[SubjectName] = Field(default_factory=list)
    """Kubernetes groups, such as those of your identity provider."""
    users: list[SubjectName] = Field(default_factory=list)
    """Kubernetes users. A ServiceAccount is `system:serviceaccount:NAMESPACE:NAME`."""

    def problems(self) -> Iterator[Problem]:
        for index, group in enumerate(self.groups):
            if group in _EVERYONE:
                message = f"{group} would also admit other teams' pods, or everyone."
                yield Problem(("groups", index), message, "Name a narrower group.")
        for key, names in (("groups", self.groups), ("users", self.users)):
            for index, name in enumerate(names):
                if name.startswith("arn:") and ":iam:" in name:
                    message = "Kubernetes does not know an IAM principal by its ARN."
                    yield Problem((key, index), message, "Move it to roles.")


class BoundarySpec(Spec):
    policy: bool = True
    """False renders no NetworkPolicy around the namespace."""
    clients: dict[Name, DestinationSpec] = Field(default_factory=dict)
    """Who may connect to any of the team's pods, by name, besides its own pods, the operator,
    Prometheus and the ingress."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered NetworkPolicy."""

    def problems(self) -> Iterator[Problem]:
        if not self.policy and (self.clients or self.patch):
            message = "With no policy, clients and patch would do nothing."
            yield Problem(("policy",), message, "Remove them, or remove policy: false.")


class TeamSpec(Spec):
    queues: list[QueueName] = Field(min_length=1)
    """The queues that it may use. The first takes its scheduled Ray jobs, and the workloads of a
    stack file that name none."""
    priority_classes: list[PriorityClassName] = Field(default_factory=list)
    """The priority classes that it may use. Left out, none."""
    namespace: Name | None = None
    """Its namespace. Left out, the team's name. A change deletes the old one, and all in it."""
    clusters: list[ClusterName] | None = Field(default=None, min_length=1)
    """Where it has its namespace. Left out: every cluster, or in a fleet every member."""
    members: MembersSpec = Field(default_factory=MembersSpec)
    """Who has its role, besides the Kubernetes group `rayfleet:team:NAME`."""
    stores: list[StoreName] = Field(default_factory=list)
    """Stores of `rayfleet:storage` that its pods can read and write."""
    read_only_stores: list[StoreName] = Field(default_factory=list)
    """Stores that its pods can only read."""
    network: BoundarySpec = Field(default_factory=BoundarySpec)
    """Who may connect to its pods."""
    kueue: bool = True
    """False admits its GPU workloads also when they go around the stack's Kueue, as they do until
    their YAML names a LocalQueue."""
    pod_security: Literal["restricted", "baseline", "privileged"] = "baseline"
    """The Pod Security level of its namespace. With `privileged`, a pod can take the node, its
    GPUs and other teams' data."""
    submit: SubmitSpec = Field(default_factory=SubmitSpec)
    """Defaults for the jobs that its members submit, over those of `rayfleet:ray.submit`."""

    @property
    def all_stores(self) -> list[str]:
        return sorted({*self.stores, *self.read_only_stores})

    def namespace_of(self, name: str) -> str:
        return self.namespace or name

    def problems(self) -> Iterator[Problem]:
        for index, name in enumerate(self.priority_classes):
            if name in BUILT_IN_PRIORITY_CLASSES:
                yield Problem(
                    ("priorityClasses", index),
                    f"Volcano never evicts a pod of {name}, so borrowed GPUs would not come back.",
                    "Declare a class under rayfleet:volcano.priorityClasses.",
                )
        for index, name in enumerate(self.read_only_stores):
            if name in self.stores:
                message = f"{name} is under stores too."
                yield Problem(("readOnlyStores", index), message, "Keep one.")

    def namespace_problems(self, name: str) -> Iterator[Problem]:
        namespace = self.namespace_of(name)
        if namespace == "default" or namespace.startswith(("kube-", "karmada-")):
            yield Problem(
                ("namespace",),
                f"The namespace {namespace} is the cluster's own, and cannot be a team's.",
                "Set namespace to another name.",
            )


def group_of(team: str) -> str:
    return f"rayfleet:team:{team}"
