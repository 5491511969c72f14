"""Checks one scalar against its type and constraints."""

import re
from typing import Any

from rayfleet.checks.faults.schema.formats import format_fix
from rayfleet.checks.model.schema.shapes import Shape
from rayfleet.spec.problems import choices, shown
from rayfleet.spec.quantity import parse_quantity

WRONG_TYPE = "schema/wrong-type"
INVALID_VALUE = "schema/invalid-value"
BAD_QUANTITY = "schema/bad-quantity"

Verdict = tuple[str, str, str]
"""A rule's id, a message and a fix."""

_ACCEPTED: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "int32": (int,),
    "number": (int, float),
    "integer-or-string": (int, str),
    "quantity": (int, float, str),
}
_EXPECTED = {
    "string": "a string",
    "boolean": "true or false",
    "integer": "an integer",
    "int32": "an integer",
    "number": "a number",
    "integer-or-string": "an integer or a string",
    "quantity": "a quantity",
    "list": "a list",
    "map": "a map",
    "struct": "a map",
}
_GIVEN = {
    str: "a string",
    bool: "a boolean",
    int: "a number",
    float: "a number with a fraction",
    list: "a list",
    dict: "a map",
}
_INTEGER_BITS = {"int32": 31, "integer": 63}
_UNIT = re.compile(r"([0-9.]+) ?([KMGTP])(i?B?|i)", re.IGNORECASE)


def scalar_verdict(value: Any, shape: Shape, custom_resource: bool) -> Verdict | None:
    if type(value) is float and value.is_integer():
        value = int(value)
    if type(value) not in _ACCEPTED[shape.type]:
        return wrong_type(value, shape)
    if shape.type == "quantity":
        return _quantity_verdict(value, shape, custom_resource)
    if (bits := _INTEGER_BITS.get(shape.type)) and not -(1 << bits) <= value < 1 << bits:
        return INVALID_VALUE, f"{value} does not fit in {bits + 1} bits.", "Use a smaller number."
    return _constraint_verdict(value, shape.constraints) if shape.constraints else None


def wrong_type(value: Any, shape: Shape) -> Verdict:
    """Names only the value's type, since the value may be a secret."""
    expected = _EXPECTED[shape.type]
    if shape.type == "string" and isinstance(value, int | float):
        fix = "Put it in quotes."
        if isinstance(value, bool):
            fix += " Unquoted, Kubernetes reads yes, no, on, off, y and n as booleans too."
    elif shape.type == "list" and value is not None:
        fix = "Start each item with a dash."
    elif expected == "a map" and isinstance(value, list):
        fix = "Write each entry as `key: value`, with no dash."
    else:
        unquote = isinstance(value, str) and expected != "a map"
        fix = f"Write {expected}{', without quotes' * unquote}."
    return WRONG_TYPE, f"Must be {expected}, but is {_GIVEN.get(type(value), 'empty')}.", fix


def _quantity_verdict(
    value: str | int | float, shape: Shape, custom_resource: bool
) -> Verdict | None:
    if isinstance(value, float) and custom_resource:
        message = f"A custom resource takes a quantity as an integer or a string, not as {value}."
        return WRONG_TYPE, message, f'Write "{value}".'
    try:
        amount = parse_quantity(value)
    except ValueError:
        unit = _UNIT.fullmatch(str(value))
        fix = f"Write {unit[1]}{unit[2].upper()}i." if unit else "Write it like 500m, 2 or 16Gi."
        return BAD_QUANTITY, f"{shown(value)} is not a quantity.", fix
    if "minimum" in shape.constraints and amount < 0:
        return INVALID_VALUE, f"{value} is negative.", "Use 0 or more."
    return None


def _constraint_verdict(value: Any, constraints: dict[str, Any]) -> Verdict | None:
    if value not in (allowed := constraints.get("enum", (value,))):
        fix = choices(str(value), [str(name) for name in allowed if name != ""])
        return INVALID_VALUE, f"Unsupported value {shown(value)}.", fix
    if isinstance(value, str):
        return _text_verdict(value, constraints)
    if value < (least := constraints.get("minimum", value)):
        return INVALID_VALUE, f"{value} is below the minimum of {least}.", f"Use {least} or more."
    if value > (most := constraints.get("maximum", value)):
        return INVALID_VALUE, f"{value} is above the maximum of {most}.", f"Use {most} or less."
    return None


def _text_verdict(text: str, constraints: dict[str, Any]) -> Verdict | None:
    if len(text) < (least := constraints.get("minLength", 0)):
        return INVALID_VALUE, f"It needs a length of {least} or more.", "Fill it in or remove it."
    if not text and "omitempty" in constraints:
        return None
    if len(text) > (most := constraints.get("maxLength", len(text))):
        return INVALID_VALUE, f"It has {len(text)} characters; the limit is {most}.", "Shorten it."
    if (pattern := constraints.get("pattern")) and not re.search(pattern, text):
        subject = "The value" if "/" in text or "@" in text else shown(text)  # URLs hold secrets.
        return INVALID_VALUE, f"{subject} does not match {pattern}.", "Rewrite it in that form."
    if "format" in constraints:
        return format_verdict(text, constraints["format"])
    return None


def format_verdict(text: str, form: str) -> Verdict | None:
    fix = format_fix(form, text)
    return (INVALID_VALUE, f"{shown(text)} is not a valid {form}.", fix) if fix else None
