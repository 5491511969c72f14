"""Free-form maps, passed on unchanged: patches, chart values and other programs' settings."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.problems import Problem, validation_error

DELETE = "$delete"

_LIST_KEYS = ("groupName", "mountPath", "name")


def leaves(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, (*path, index))
    else:
        yield path, value


def list_key(base: Any, patch: list[Any]) -> str | None:
    """The key by which two lists merge. None if the second replaces the first."""
    if not (base and patch and isinstance(base, list)):
        return None
    items = [*base, *patch]
    for key in _LIST_KEYS:
        if all(isinstance(item, dict) and isinstance(item.get(key), str) for item in items):
            return key
    return None


def _problem(path: FieldPath, leaf: Any) -> Problem | None:
    if leaf is None:
        return Problem(
            path,
            "Pulumi does not carry an empty value through.",
            f"Give a value; in a patch, write {DELETE} to remove the field.",
        )
    if not isinstance(leaf, str | int | float):
        return Problem(path, f"A {type(leaf).__name__} is not plain data.", "Use JSON's types.")
    return None


def _plain_data(data: dict[str, Any]) -> dict[str, Any]:
    problems = [problem for path, leaf in leaves(data) if (problem := _problem(path, leaf))]
    if problems:
        raise validation_error("freeform", problems)
    return data


Freeform = Annotated[dict[str, Any], AfterValidator(_plain_data)]
