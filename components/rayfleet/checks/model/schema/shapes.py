"""The fields and types of the kinds that we know. `tools/schema_table` generates the table."""

import json
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any

from rayfleet.checks.model.schema.admission import OF_CONTAINERS, constraints_of

_PLAIN = {"string": str, "boolean": bool}
_CONSTRUCTORS = ("type", "list", "map")


@dataclass(eq=False, slots=True)
class Shape:
    type: str
    """`struct`, `list`, `map`, `any`, or a scalar's."""
    name: str = ""
    package: str = ""
    """Of a struct's Go type, such as `core/v1`."""
    fields: dict[str, "Shape"] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    item: "Shape | None" = None
    constraints: dict[str, Any] = field(default_factory=dict)
    plain: object = None
    """The Python type whose values need no further look."""


@cache
def _table() -> dict[str, Any]:
    table: dict[str, Any] = json.loads(files(__package__).joinpath("table.json").read_bytes())
    return table


@cache
def versions_by_kind() -> dict[str, list[str]]:
    versions: dict[str, list[str]] = {}
    for key in _table()["kinds"]:
        api_version, kind = key.split()
        versions.setdefault(kind, []).append(api_version)
    return versions


def is_deprecated(api_version: str, kind: str) -> bool:
    return "deprecated" in _table()["kinds"].get(f"{api_version} {kind}", ())


def shape_of(api_version: str | None, kind: str | None) -> Shape | None:
    entry = _table()["kinds"].get(f"{api_version} {kind}")
    return _shape(entry["type"]) if entry else None


_named: dict[str, Shape] = {}


def _shape(entry: str | dict[str, Any]) -> Shape:
    if isinstance(entry, dict):
        constraints = {key: value for key, value in entry.items() if key not in _CONSTRUCTORS}
        for container in ("list", "map"):
            if container in entry:
                return Shape(container, item=_shape(entry[container]), constraints=constraints)
        base = _shape(entry["type"])
        return base if base.fields else Shape(base.type, constraints=constraints)
    if entry not in _named:
        if struct := _table()["structs"].get(entry):
            package, _, name = entry.rpartition(".")
            # Registered before its fields are, since a type may hold itself.
            _named[entry] = Shape(
                "struct", name, package, required=tuple(struct.get("required", ()))
            )
            fields = {key: _shape(value) for key, value in struct["fields"].items()}
            for key, more in constraints_of(package, name).items():
                fields[key] = _constrained(fields[key], more)
            _named[entry].fields = fields
        else:
            _named[entry] = Shape(entry, plain=_PLAIN.get(entry))
    return _named[entry]


def _constrained(shape: Shape, more: dict[str, Any]) -> Shape:
    if shape.item is None:
        # Go cannot tell an empty field from one that is not set.
        return replace(
            shape, constraints=shape.constraints | more | {"omitempty": True}, plain=None
        )
    own = {key: value for key, value in more.items() if key in OF_CONTAINERS}
    item = shape.item
    if of_items := {key: value for key, value in more.items() if key not in own}:
        item = replace(item, constraints=item.constraints | of_items, plain=None)
    return replace(shape, item=item, constraints=shape.constraints | own)
