"""Spec errors: their wording, spelling hints, and conversion to and from pydantic's errors."""

import difflib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from rayfleet.errors import RayfleetError
from rayfleet.fieldpath import FieldPath, format_path

_ERROR_TYPE = "rayfleet"
_MAX_SHOWN_LENGTH = 60
_MAX_LISTED_NAMES = 12

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "dict_type": "a map",
    "model_type": "a map",
    "list_type": "a list",
}
_BOUNDS = {
    "greater_than": "more than {gt}",
    "greater_than_equal": "{ge} or more",
    "less_than": "less than {lt}",
    "less_than_equal": "{le} or less",
}


@dataclass(frozen=True)
class Problem:
    path: FieldPath
    message: str
    fix: str

    def under(self, *parents: str | int) -> "Problem":
        return Problem((*parents, *self.path), self.message, self.fix)

    def __str__(self) -> str:
        return f"{format_path(self.path)}: {self.message} {self.fix}".removeprefix(": ")


class SpecError(RayfleetError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


def invalid(message: str, fix: str) -> PydanticCustomError:
    """The exception for a field's validator to raise."""
    # `message` goes last, so that pydantic does not substitute inside the user's text.
    return PydanticCustomError(_ERROR_TYPE, "{message} {fix}", {"fix": fix, "message": message})


def validation_error(title: str, problems: Iterable[Problem]) -> ValidationError:
    details = [
        InitErrorDetails(type=invalid(p.message, p.fix), loc=p.path, input=None) for p in problems
    ]
    return ValidationError.from_exception_data(title, details, hide_input=True)


def problems_in(error: ValidationError) -> list[Problem]:
    return [
        Problem(tuple(step for step in detail["loc"] if step != "[key]"), *_wording(detail))
        for detail in error.errors(include_url=False)
    ]


def nearest(name: str, names: Iterable[str], cutoff: float = 0.5) -> str | None:
    by_folded = {candidate.lower(): candidate for candidate in names}
    matches = difflib.get_close_matches(name[:200].lower(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def choices(name: str, names: Sequence[str]) -> str:
    """The nearest valid name, if one is near, and what else is allowed."""
    listed = ", ".join(names[:_MAX_LISTED_NAMES]) + (
        " and more" if names[_MAX_LISTED_NAMES:] else ""
    )
    guess = nearest(name, names)
    return (f"Did you mean '{guess}'? " if guess else "") + f"Allowed: {listed}."


def shown(value: Any) -> str:
    """A value for a message. Maps and lists are only named: they may hold secrets."""
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    if value is None:
        return "an empty value"
    text = repr(value) if isinstance(value, str) else json.dumps(value, default=str)
    return text if len(text) <= _MAX_SHOWN_LENGTH else text[:_MAX_SHOWN_LENGTH] + "..."


def _wording(detail: ErrorDetails) -> tuple[str, str]:
    kind, value, context = detail["type"], detail["input"], detail.get("ctx", {})
    if kind == _ERROR_TYPE:
        return context["message"], context["fix"]
    if kind == "missing":
        return "This key is required.", "Add it."
    if kind in _EXPECTED:
        return f"Expected {_EXPECTED[kind]}, got {shown(value)}.", _type_fix(kind, value)
    if kind in _BOUNDS:
        return f"{shown(value)} is out of range.", f"Use {_BOUNDS[kind].format(**context)}."
    if kind == "literal_error":
        allowed = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{shown(value)} is not allowed.", choices(str(value), allowed)
    if kind in ("too_short", "string_too_short"):
        return "This is empty.", "Fill it in."
    return f"{detail['msg'].removeprefix('Value error, ')}; got {shown(value)}.", "Correct it."


def _type_fix(kind: str, value: Any) -> str:
    if kind == "string_type" and isinstance(value, int | float):
        return "Put it in quotes."
    if value is None and _EXPECTED[kind] == "a map":
        return "Write {} for an empty one."
    if isinstance(value, list) and kind == "dict_type":
        return "Write each entry as `name: value`, with no dash."
    return f"Write {_EXPECTED[kind]}" + (", without quotes." if isinstance(value, str) else ".")
