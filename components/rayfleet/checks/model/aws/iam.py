"""The statements of an IAM policy document."""

import json

from rayfleet.checks.field import Field
from rayfleet.checks.model.aws.links import known
from rayfleet.render.late import Json


def allowing(holder: Field, key: str) -> list[Field]:
    raw = holder[key].raw
    try:
        data = raw.data if isinstance(raw, Json) else json.loads(holder[key].text() or "null")
    except (ValueError, RecursionError):
        return []
    statements = _one_or_many(Field(data, holder, key)["Statement"])
    return [statement for statement in statements if statement["Effect"].text() == "Allow"]


def _one_or_many(field: Field) -> list[Field]:
    return [*field] if isinstance(field.raw, list) else [field] if field else []


def texts_of(field: Field) -> list[str]:
    """A string or a list of strings, as a list.

    Unknown values are left out: they are no wildcards.
    """
    return [text for item in _one_or_many(field) if (text := known(item).text())]
