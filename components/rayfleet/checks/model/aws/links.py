"""Follows an id from one AWS resource to the resource that it names."""

import ipaddress
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.render.late import Late, Ref


def target(scope: Scope, field: Field, kind: str) -> Subject | None:
    """None where the resource is not in the scope, or the value's source is not known."""
    key = link_key(field)
    return scope.derived(_by_identifier).get((kind, key)) if key else None


def link_key(field: Field) -> tuple[str, str] | None:
    if isinstance(field.raw, Ref):
        return "resource", field.raw.source
    return ("value", field.raw) if isinstance(field.raw, str) else None


def referrers(scope: Scope, subject: Subject, kind: str, key: str) -> list[Subject]:
    """The subjects of `kind` whose input `key` names `subject`."""
    indexes = scope.derived(_referrer_indexes)
    index = (kind, key, subject.kind)
    if index not in indexes:
        indexes[index] = {}
        for other in scope.of_kind(kind):
            indexes[index].setdefault(target(scope, other.body[key], subject.kind), []).append(
                other
            )
    return indexes[index].get(subject, [])


def has_unclear_link(scope: Scope, kind: str, key: str) -> bool:
    """Whether `referrers` may be missing one."""
    return any(type(other.body[key].raw) is Late for other in scope.of_kind(kind))


def known(field: Field) -> Field:
    """The field, or an absent one if its value is not known yet."""
    return Field(None) if isinstance(field.raw, Late) else field


def is_true(field: Field) -> bool:
    """Whether a flag is on. Launch templates take their flags as text."""
    return field.flag() or field.text() == "true"


def address_range(field: Field) -> ipaddress.IPv4Network | None:
    try:
        return ipaddress.IPv4Network(known(field).text())
    except ValueError:
        return None


def _referrer_indexes(_: Scope) -> dict[tuple[str, str, str], dict[Subject | None, list[Subject]]]:
    return {}


def _by_identifier(scope: Scope) -> dict[tuple[str, Any], Subject]:
    index = {}
    for subject in scope.subjects:
        if subject.kind.startswith("aws:"):
            index[subject.kind, ("resource", subject.name)] = subject
            for key in ("id", "arn", "name"):
                if value := known(subject.body[key]).text():
                    index[subject.kind, ("value", value)] = subject
    return index


def control_plane_subnets(cluster: Subject, scope: Scope) -> list[Subject | None]:
    subnet_ids = known(cluster.body["vpcConfig"]["subnetIds"])
    return [target(scope, item, types.SUBNET) for item in subnet_ids]
