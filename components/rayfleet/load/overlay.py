"""Merges one document over another as a patch is merged, and keeps each value's file and line."""

from typing import Any

from rayfleet.load.documents import Document, LineInFile, Lines
from rayfleet.spec.freeform import DELETE, list_key
from rayfleet.spec.teams.defaults import raw_map

Placed = tuple[Any, int, Lines | None]
"""A value, its line, and the lines inside it."""

_PATCHES = ("patch", "patches", "Patches", "values", "overrides")


def placed(document: Document) -> Placed:
    """With lines that name their file, so that the value can move into another document."""

    def marked(line: int) -> int:
        return line if isinstance(line, LineInFile) else LineInFile(line, document.file)

    def inside(lines: Lines | None) -> Lines | None:
        return lines and {key: (marked(n), inside(inner)) for key, (n, inner) in lines.items()}

    return document.data, marked(document.line or 0), inside(document.lines)


def entries(parent: Placed) -> dict[Any, Placed]:
    """Of a map by key, of a list by index, and none of any other value."""
    data, line, lines = parent
    keys = data if isinstance(data, dict) else range(len(data) if isinstance(data, list) else 0)
    return {key: (data[key], *(lines or {}).get(key, (line, None))) for key in keys}


def as_map(items: dict[str, Placed], line: int) -> Placed:
    return {k: v[0] for k, v in items.items()}, line, {k: v[1:] for k, v in items.items()}


def as_list(items: list[Placed], line: int) -> Placed:
    return [item[0] for item in items], line, {i: item[1:] for i, item in enumerate(items)}


def overlaid(base: Placed | None, over: Placed) -> Placed:
    """A `$delete` stays, so that it also applies to whatever is merged under the result."""
    data, line, _ = over
    under = base[0] if base else None
    if base and isinstance(data, dict) and isinstance(under, dict):
        items = entries(base)
        for key, item in entries(over).items():
            items[key] = overlaid(items.get(key), item)
        return as_map(items, line)
    if base and isinstance(data, list) and (name := list_key(under, data)):
        named = {item[0][name]: item for item in entries(base).values()}
        for item in entries(over).values():
            named[item[0][name]] = overlaid(named.get(item[0][name]), item)
        return as_list(list(named.values()), line)
    return over


def without_deleted(value: Placed) -> Placed:
    """Inside a patch `$delete` stays, since it is meant for the rendered object."""
    data, line, _ = value
    if isinstance(data, list):
        items = (v for v in entries(value).values() if DELETE not in raw_map(v[0]))
        return as_list(list(map(without_deleted, items)), line)
    if not isinstance(data, dict):
        return value
    kept = ((key, item) for key, item in entries(value).items() if item[0] != DELETE)
    return as_map({k: v if k.endswith(_PATCHES) else without_deleted(v) for k, v in kept}, line)
