"""Access that a field grants by its name alone, in any object or chart's values."""

from collections.abc import Iterator
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.report.diff.access.rules import Term, includes, names, network
from rayfleet.report.diff.fields import FieldChange

_SOURCE_KEYS = ("loadBalancerSourceRanges", "inbound-cidrs", "source-range", "source-ranges")
# oauth2-proxy's. Without one of a kind, it admits everybody.
_ALLOW_FLAGS = {"--allowed-group=": "group", "--email-domain=": "domain"}


def is_source_list(field: FieldChange) -> bool:
    return str(field.path[-1]).endswith(_SOURCE_KEYS)


def lost_callers(field: FieldChange) -> Iterator[str]:
    """The addresses and people that a load balancer or login proxy no longer admits."""
    if is_source_list(field):
        old, new = (_sources(side) for side in (field.old, field.new))
        yield from (f"callers from {source}" for source in _not_included(old, new))
    for flag, noun in _ALLOW_FLAGS.items() if field.path[-1] == "args" else ():
        old, new = (_flag_values(side, flag) for side in (field.old, field.new))
        for value in _not_included(old, new):
            yield f"logins of {f'any other {noun}' if value == '*' else f'{noun} {value}'}"


def lost_mounts(field: FieldChange) -> Iterator[str]:
    """The mounts that a pod template loses, or can no longer write to."""
    if field.keys[-2:] == ("volumeMounts", "readOnly") and field.new is True:
        yield f"writes to volume {field.path[-2]}"
    elif field.keys[-2:] == ("persistentVolumeClaim", "claimName") and field.new is None:
        yield f"volume {field.path[-3]}"


def _sources(value: Any) -> list[Term]:
    parts = [part for text in names(Field(value)) for part in text.split(",") if part]
    return [network(part) for part in parts or ["0.0.0.0/0"]]


def _flag_values(arguments: Any, flag: str) -> list[Term]:
    given = (word for word in names(Field(arguments)) if word.startswith(flag))
    return [word.removeprefix(flag) for word in given] or ["*"]


def _not_included(old: list[Term], new: list[Term]) -> list[Term]:
    return [one for one in old if not any(includes(other, one) for other in new)]
