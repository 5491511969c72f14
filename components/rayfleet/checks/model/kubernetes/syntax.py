"""Checks and formats labels and selectors, allowing for template placeholders."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, mapping
from rayfleet.conventions.names import (
    is_label_key,
    is_label_value,
)
from rayfleet.wording import listed

# What a templating step fills in before the API server sees it.
_PLACEHOLDER = re.compile(r"\$[{(A-Z]|\{\{|<[^<>]+>")

LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


def is_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text[:1000]) is not None


def label_problems(labels: Field) -> Iterator[tuple[Field, str]]:
    for key, value in mapping(labels).items():
        if not is_label_key(str(key)) and not is_placeholder(str(key)):
            yield labels[key], f"'{key}' is not a valid label key."
        elif type(value) is str and not is_label_value(value) and not is_placeholder(value):
            why = f"has {len(value)} characters" if len(value) > 63 else "is not a valid one"
            yield labels[key], f"The value of label {key} {why}."


def requirement_problem(requirement: Field, operators: tuple[str, ...]) -> str | None:
    """The reason why one item of `matchExpressions` is invalid, if it is."""
    operator, values = known(requirement["operator"]), list(requirement["values"])
    if operator and operator not in operators:
        return f"Operator '{operator}' is not one of {listed(operators)}."
    if operator in ("In", "NotIn") and not values:
        return f"Operator {operator} needs at least one item in values."
    if operator in ("Exists", "DoesNotExist") and values:
        return f"Operator {operator} takes no values."
    if operator in ("Gt", "Lt") and len(values) != 1:
        return f"Operator {operator} needs exactly one item in values."
    return None


def selector_text(selector: Field) -> str:
    """A label selector in the syntax of `kubectl --selector`."""
    terms = [f"{key}={value}" for key, value in selector["matchLabels"].texts().items()]
    for term in selector["matchExpressions"]:
        values = ", ".join(known(value) for value in term["values"])
        terms.append(f"{known(term['key'])} {known(term['operator'])} ({values})")
    return ", ".join(terms).replace(" ()", "") or "{}"
