"""The statements of an IAM policy document."""

import json

from rayfleet.checks.field import Field
from rayfleet.checks.model.aws.links import known
from rayfleet.render.late import Json


def statements(holder: Field, key: str) -> list[Field]:
    """The document may be data or JSON text."""
    raw = holder[key].raw
    try:
        data = raw.data if isinstance(raw, Json) else raw
        data = data if isinstance(data, dict) else json.loads(holder[key].text() or "null")
    except (ValueError, RecursionError):
        return []
    return _one_or_many(Field(data, holder, key)["Statement"])


def allowing(holder: Field, key: str) -> list[Field]:
    return [one for one in statements(holder, key) if one["Effect"].text() == "Allow"]


def _one_or_many(field: Field) -> list[Field]:
    return [*field] if isinstance(field.raw, list) else [field] if field else []


def texts_of(field: Field) -> list[str]:
    """A string or a list of strings, as a list.

    Unknown values are left out: they are no wildcards.
    """
    return [text for item in _one_or_many(field) if (text := known(item).text())]
