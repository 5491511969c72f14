"""The fields in which two versions of an object differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from rayfleet.fieldpath import FieldPath, format_path
from rayfleet.render.objects import REVISION_ANNOTATION

_ITEM_NAMES = ("groupName", "name", "alert", "record")


class ItemName(str):
    """A step into a list by an item's name, so that an insertion changes no other item."""


@dataclass(frozen=True)
class FieldChange:
    """None stands for a field that is absent."""

    path: FieldPath
    old: Any
    new: Any

    def __str__(self) -> str:
        text = ""
        for step in self.path:
            shown = f"[{step}]" if isinstance(step, ItemName) else format_path((step,))
            text += shown if not text or shown.startswith("[") else f".{shown}"
        return text

    def is_at(self, *prefixes: str) -> bool:
        """Each is a Pulumi property path without its list indexes."""
        text = format_path(self.keys)
        return any(text == p or text.startswith((f"{p}.", f"{p}[")) for p in prefixes)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(step for step in self.path if type(step) is str)

    @property
    def is_revision_hash(self) -> bool:
        """Whether this is the annotation that holds a hash of the object's other fields."""
        return self.path[-1:] == (REVISION_ANNOTATION,)


def changed_fields(old: Any, new: Any, path: FieldPath = ()) -> Iterator[FieldChange]:
    """The leaves that differ. A list of scalars counts as one leaf."""
    if old == new:
        return
    given = [side for side in (old, new) if side is not None]
    if any(given) and all(isinstance(side, dict) for side in given):
        old, new = old or {}, new or {}
        for key in {**old, **new}:
            yield from changed_fields(old.get(key), new.get(key), (*path, str(key)))
    elif any(given) and all(map(_holds_maps, given)):
        yield from _changed_items(old or [], new or [], path)
    else:
        yield FieldChange(path, old, new)


def _holds_maps(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _changed_items(old: list[Any], new: list[Any], path: FieldPath) -> Iterator[FieldChange]:
    before, after = _by_name(old), _by_name(new)
    if before is None or after is None:
        yield from _changed_positions(old, new, path)
        return
    for name in {**before, **after}:
        yield from changed_fields(before.get(name), after.get(name), (*path, ItemName(name)))
    if [name for name in before if name in after] != [name for name in after if name in before]:
        yield FieldChange(path, list(before), list(after))


def _by_name(items: list[Any]) -> dict[str, Any] | None:
    named = {}
    for item in items:
        name = next((item[key] for key in _ITEM_NAMES if isinstance(item.get(key), str)), None)
        if name is None or name in named:
            return None
        named[name] = item
    return named


def _changed_positions(old: list[Any], new: list[Any], path: FieldPath) -> Iterator[FieldChange]:
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)))
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for offset, (a, b) in enumerate(
            zip_longest(old[old_start:old_end], new[new_start:new_end])
        ):
            index = offset + (old_start if b is None else new_start)
            yield from changed_fields(a, b, (*path, index))
