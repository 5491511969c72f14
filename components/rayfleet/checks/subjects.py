"""Builds a Subject from a Kubernetes object."""

from collections.abc import Callable
from typing import Any

from rayfleet.checks.field import Field, TemplateField
from rayfleet.checks.placeholders import with_placeholders
from rayfleet.checks.scope import Subject
from rayfleet.errors import Location
from rayfleet.fieldpath import FieldPath

Locate = Callable[[FieldPath], Location | None]


def object_subject(
    body: dict[str, Any], locate: Locate, *, is_template: bool = False, **traits: Any
) -> Subject:
    """`traits` are further fields of Subject."""
    group = (_text(body, "apiVersion") or "").rpartition("/")[0]
    kind = _text(body, "kind") or "Object"
    metadata = body.get("metadata")
    return Subject(
        f"{group}/{kind}" if group else kind,
        _text(metadata, "name") or _text(metadata, "generateName") or "",
        _text(metadata, "namespace"),
        TemplateField(with_placeholders(body)) if is_template else Field(body),
        locate,
        **traits,
    )


def _text(data: Any, key: str) -> str | None:
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, str) and value else None
