"""The requests and limits of containers, each with its field."""

from fractions import Fraction
from typing import NamedTuple

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import containers_of, having
from rayfleet.checks.scope import Subject, per_subject
from rayfleet.checks.templates import ray_cluster_spec


class Amount(NamedTuple):
    name: str
    at: Field
    value: Fraction


class Resources(NamedTuple):
    requests: dict[str, Amount]
    limits: dict[str, Amount]


def amounts_in(field: Field) -> dict[str, Amount]:
    return {
        str(name): Amount(str(name), at, value)
        for name, at in field.entries()
        if (value := at.quantity()) is not None
    }


def resources_in(field: Field) -> Resources:
    return Resources(amounts_in(field["requests"]), amounts_in(field["limits"]))


@per_subject
def resources_of(subject: Subject) -> list[Resources]:
    owners = [*containers_of(subject), *having([ray_cluster_spec(subject)], "autoscalerOptions")]
    return [resources_in(field) for field in having(owners, "resources")]
