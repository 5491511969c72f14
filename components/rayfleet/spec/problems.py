"""Spec errors: their wording, spelling hints, and conversion to and from pydantic's errors."""

import difflib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from rayfleet.errors import RayfleetError
from rayfleet.fieldpath import FieldPath, format_path

UNKNOWN_KEY = "Unknown key"

_ERROR_TYPE = "rayfleet"
_MAX_SHOWN_LENGTH = 60
_MAX_LISTED_NAMES = 12
_MAX_COMPARED_LENGTH = 200
_CANDIDATES = 8
_SHORTEST_PREFIX = 3
_SHORTEST_SUFFIX = 12

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "dict_type": "a map",
    "model_type": "a map",
    "list_type": "a list",
}
# Text that would have the right type without its quotes.
_SPELLINGS = {"int_type": r"-?\d+", "float_type": r"-?[\d.]+", "bool_type": "(?i)true|false"}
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
    """The one name that is a typing slip away. None if several are equally near.

    `cutoff` is difflib's similarity, for callers that must be surer than a hint needs to be.
    """
    typed = _folded(name[:_MAX_COMPARED_LENGTH])
    by_folded = {_folded(candidate): candidate for candidate in sorted(names)}
    similar = difflib.get_close_matches(typed, by_folded, _CANDIDATES, cutoff)
    slips = {other: count for other in similar if (count := _slips(typed, other)) is not None}
    best = [by_folded[other] for other in slips if slips[other] == min(slips.values())]
    return best[0] if len(best) == 1 else None


def choices(name: str, names: Sequence[str]) -> str:
    """The nearest valid name, if one is near, and what else is allowed."""
    guess = nearest(name, names)
    return (f"Did you mean '{guess}'? " if guess not in (None, name) else "") + allowed(names)


def allowed(names: Sequence[str]) -> str:
    more = " and more" if names[_MAX_LISTED_NAMES:] else ""
    return f"Allowed: {', '.join(names[:_MAX_LISTED_NAMES]) or 'none'}{more}."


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
        return _not_allowed(value, context["expected"].replace(" or ", ", ").split(", "))
    if kind in ("too_short", "string_too_short"):
        return "This is empty.", "Fill it in."
    return f"{detail['msg'].removeprefix('Value error, ')}; got {shown(value)}.", "Correct it."


def _not_allowed(value: Any, literals: list[str]) -> tuple[str, str]:
    """`literals` are in Python's spelling, with quotes around text."""
    names = [literal.strip("'") for literal in literals]
    is_text = literals[0].startswith("'")
    if is_text and type(value) in (int, float):
        # YAML has already turned 3.10 into 3.1.
        meant = [name for name in names if re.fullmatch(r"\d+(\.\d+)?", name)]
        if same := next((name for name in meant if float(name) == value), None):
            return f"Expected text, got the number {value}.", f'Put it in quotes: "{same}".'
    if isinstance(value, str) and not is_text and value in names:
        return f"Expected a number, got {shown(value)}.", "Write it without quotes."
    if isinstance(value, dict | list | None):
        return f"Expected one of the allowed values, got {shown(value)}.", allowed(names)
    fix = choices(value, names) if isinstance(value, str) else allowed(names)
    return f"{shown(value)} is not allowed.", fix


def _type_fix(kind: str, value: Any) -> str:
    if kind == "string_type" and isinstance(value, int | float):
        return "Put it in quotes."
    if value is None and _EXPECTED[kind] == "a map":
        return "Write {} for an empty one."
    if isinstance(value, list) and kind == "dict_type":
        return "Write each entry as `name: value`, with no dash."
    if isinstance(value, str) and _EXPECTED[kind] == "a map" and re.match(r"[\w.-]+:[^ /]", value):
        return "Put a plain space after the colon."
    is_quoted = isinstance(value, str) and re.fullmatch(_SPELLINGS.get(kind, r"[\[{].*"), value)
    return f"Write {_EXPECTED[kind]}" + (", without quotes." if is_quoted else ".")


def _folded(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def _slips(typed: str, meant: str) -> float | None:
    """How many slips turn one into the other. None if they are different words."""
    if typed == meant:
        return 0
    if _differ_in_numbers(typed, meant):
        return None
    length = max(len(typed), len(meant))
    distance = _edit_distance(typed, meant)
    # Among short words, one other letter makes another word: cpu, gpu and tpu.
    if length <= 3 and len(typed) == len(meant) and sorted(typed) != sorted(meant):
        return None
    if distance <= (1 if length <= 6 else 2 if length <= 15 else 3):
        return distance
    # `timeout` for `timeoutSeconds`, or `queueName` for `queue`. This ranks behind a misspelling.
    short, long = sorted((typed, meant), key=len)
    is_most_of_it = long.startswith(short) and len(short) >= max(length / 2, _SHORTEST_PREFIX)
    # A long name with something in front. Not a short one: `maxReplicas` is not `replicas`.
    is_qualified = long.endswith(short) and len(short) >= max(length / 2, _SHORTEST_SUFFIX)
    return 4 if is_most_of_it or is_qualified else None


def _differ_in_numbers(typed: str, meant: str) -> bool:
    """Another version or size is not a misspelling."""
    ours, theirs = re.findall(r"\d", typed), re.findall(r"\d", meant)
    return bool(ours and theirs and ours != theirs)


def _edit_distance(a: str, b: str) -> int:
    """Letters added, dropped, changed, or swapped with their neighbour."""
    rows = [list(range(len(b) + 1))]
    for i, letter in enumerate(a, 1):
        row = [i]
        for j, other in enumerate(b, 1):
            cost = min(row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + (letter != other))
            if i > 1 and j > 1 and letter == b[j - 2] and a[i - 2] == other:
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]
