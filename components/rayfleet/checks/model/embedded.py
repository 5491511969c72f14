"""YAML or JSON that an object holds inside a string, where no API server checks it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rayfleet.checks.field import Field, TemplateField, UnknownValueError
from rayfleet.checks.placeholders import Placeholder, with_placeholders
from rayfleet.errors import InputError, RayfleetError
from rayfleet.fieldpath import FieldPath
from rayfleet.load.documents import parse_documents
from rayfleet.load.templates import TemplateError, parse_manifests
from rayfleet.render.late import Late
from rayfleet.spec.problems import choices

Shape = Any
"""A type, a map of keys to shapes, a list of one shape, or `object` for anything."""

_NOUNS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    dict: "a map",
    list: "a list",
}


class _Inside(Field):
    """The parsed content of a string. Its paths continue from the string's own."""

    __slots__ = ("_outer",)

    def __init__(self, raw: Any, outer: Field) -> None:
        super().__init__(raw)
        self._outer = outer

    @property
    def path(self) -> FieldPath:
        return self._outer.path


@dataclass(frozen=True)
class Embedded:
    root: Field
    """A map, or absent."""
    problem: str | None = None


def embedded_yaml(at: Field) -> Embedded:
    text = at.text()
    is_template = isinstance(at.root, TemplateField)
    try:
        documents = (parse_manifests if is_template else parse_documents)(text or "", "line")
    except TemplateError:
        raise UnknownValueError(at.with_raw(Placeholder(text or ""))) from None
    except InputError as refusal:
        return Embedded(_Inside(None, at), str(refusal).replace("line:", "its line ", 1))
    data = documents[0].data if documents else None
    return _map(with_placeholders(data) if is_template else data, at)


def embedded_json(at: Field, text: str | None = None) -> Embedded:
    """`text` is what is left of the field once a shell has read it."""
    try:
        return _map(json.loads((at.text() or "") if text is None else text), at)
    except json.JSONDecodeError as refusal:
        if isinstance(at.root, TemplateField) and refusal.doc[refusal.pos :].startswith("$"):
            raise UnknownValueError(at.with_raw(Placeholder(refusal.doc))) from None
        problem = f"not valid JSON: {refusal.msg} (its line {refusal.lineno})."
    except (ValueError, RecursionError):
        problem = "not valid JSON."
    return Embedded(_Inside(None, at), problem)


def _map(data: Any, at: Field) -> Embedded:
    if data is None or isinstance(data, dict | Late):
        return Embedded(_Inside(data, at))
    return Embedded(_Inside(None, at), f"it holds {noun(data)}, not a map.")


def noun(value: Any) -> str:
    return _NOUNS.get(type(value), "nothing")


def unknown_keys(at: Field, shape: Shape) -> Iterator[tuple[Field, str, str]]:
    """Each key that `shape` lacks: its value, its name, and what to write instead."""
    if type(shape) is list and type(at.raw) is list:
        for item in at:
            yield from unknown_keys(item, shape[0])
    elif type(shape) is dict and type(at.raw) is dict:
        for key in at.raw:
            if key not in shape:
                yield at[key], key, _relocation(key, shape) or choices(key, list(shape))
            elif type(shape[key]) is not type:
                yield from unknown_keys(at[key], shape[key])


def _relocation(key: str, shape: dict[str, Shape]) -> str | None:
    homes = (name for name, inner in shape.items() if type(inner) is dict and key in inner)
    return next((f"Move it under {home}." for home in homes), None)


def wrong_types(at: Field, shape: Shape) -> Iterator[tuple[Field, str]]:
    """Each value of another type than `shape` gives it, and what it should be."""
    if at.raw is None or shape is object or isinstance(at.raw, Late):
        return
    expected = shape if type(shape) is type else type(shape)
    if type(at.raw) is not expected and not (expected is float and type(at.raw) is int):
        yield at, _NOUNS[expected]
    elif type(shape) is list:
        for item in at:
            yield from wrong_types(item, shape[0])
    elif type(shape) is dict:
        for key, inner in at.entries():
            if shape.get(key, object) not in (object, type(inner.raw)):
                yield from wrong_types(inner, shape[key])


def anything(keys: str) -> dict[str, Shape]:
    """The shape of a map with these keys, whatever their values."""
    return dict.fromkeys(keys.split(), object)


def parsed_yaml(text: str) -> Field:
    """Its first document, or an absent field if it is not YAML."""
    try:
        documents = list(parse_documents(text, "embedded"))
    except RayfleetError:
        return Field(None)
    return Field(with_placeholders(documents[0].data) if documents else {})
