"""A workload's placement: the member clusters that Karmada may send it to."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationInfo

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform, leaves
from rayfleet.spec.problems import Problem
from rayfleet.spec.references import ConfigSecretName, refers_to
from rayfleet.spec.values import Count, Labels, LabelValue, Name, Positive

MemberName = Annotated[
    Name,
    refers_to("member", lambda s: ("rayfleet:karmada.members", s.names("karmada", "members"))),
]

_SAME_EVERYWHERE = ("cluster", "placement", "namespace", "queue", "priorityClass", "schedule")


def _known_secrets(override: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """Checks an override's secret names now: it is validated later, without the stack."""
    for path, name in leaves(override):
        if path[-1] == "fromConfig":
            TypeAdapter(ConfigSecretName).validate_python(name, context=info.context)
    return override


class FailoverSpec(Spec):
    after_seconds: Count = 300
    """How long a member is not Ready before the workload is started on another."""


class PlacementSpec(Spec):
    strategy: Literal["one", "duplicated", "aggregated", "weighted"] = "one"
    """`one` sends it whole to the member with the most room, and `duplicated` to each member.
    `aggregated` divides its workers between as few as have room, and `weighted` between all."""
    members: list[MemberName] | None = Field(default=None, min_length=1)
    """The members that it may go to. Left out, those of `weights`, or else all that have its
    pools."""
    exclude: list[MemberName] = Field(default_factory=list)
    """Members that it may not go to."""
    regions: list[LabelValue] = Field(default_factory=list)
    """Only members in these regions."""
    labels: Labels = Field(default_factory=dict)
    """Only members with these labels."""
    prefer: list[MemberName] = Field(default_factory=list)
    """Under `one`, the members that it goes to while any of them is Ready."""
    weights: dict[MemberName, Positive] = Field(default_factory=dict)
    """Under `weighted`, each member's weight. Left out, its free room is its weight."""
    overrides: dict[MemberName, Annotated[Freeform, AfterValidator(_known_secrets)]] = Field(
        default_factory=dict
    )
    """Keys of the workload that differ on one member, merged over the workload's."""
    failover: FailoverSpec | None = None
    """Starts it anew elsewhere when its member is lost. Left out, it stays where it is."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered PropagationPolicy."""

    @property
    def is_divided(self) -> bool:
        return self.strategy in ("aggregated", "weighted")

    def largest_share(self, total: int, member: str) -> int:
        """Without weights Karmada divides by free capacity, so only one pod has to fit."""
        weights = self.weights
        return math.ceil(total * weights[member] / sum(weights.values())) if weights else 1

    def problems(self) -> Iterator[Problem]:
        for key, strategy in (("weights", "weighted"), ("prefer", "one")):
            if getattr(self, key) and self.strategy != strategy:
                message = f"Under strategy {self.strategy} this would do nothing."
                yield Problem((key,), message, f"Set strategy: {strategy}, or remove it.")
        if self.weights and self.members and set(self.weights) != set(self.members):
            yield Problem(
                ("members",), "This lists other members than weights does.", "Keep weights."
            )
        if self.failover and self.strategy == "duplicated":
            message = "Every member has a copy already, so there is nowhere to move one."
            yield Problem(("failover",), message, "Remove it.")
        for member, override in self.overrides.items():
            for key in (key for key in _SAME_EVERYWHERE if key in override):
                message = f"A workload has one {key} on all members."
                yield Problem(("overrides", member, key), message, "Set it on the workload.")
