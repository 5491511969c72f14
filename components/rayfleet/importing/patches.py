"""The patch that turns one object into another: the inverse of `render.patch.merged`."""

from collections.abc import Iterator
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.adopted.meaning import is_absent, meaning
from rayfleet.render.adopted.spelling import names_in
from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.spec.freeform import DELETE, leaves, list_key


def patch_between(base: Data, wanted: Data, path: FieldPath = ()) -> Data:
    """Lists of named items keep the order of `base`: see `misordered`."""
    patch: Data = {}
    for key, value in wanted.items():
        at = (*path, key)
        if key not in base:
            if not is_absent(key, meaning(value, at)):
                patch[key] = value
        elif change := _changed(base[key], value, at):
            (patch[key],) = change
    gone = [key for key in base if key not in wanted]
    if "metadata" in gone:
        # Part by part, so that labels or annotations that are added later still arrive.
        gone.remove("metadata")
        patch |= present(metadata=patch_between(base["metadata"], {}))
    return patch | {key: DELETE for key in gone if not is_absent(key, meaning(base[key]))}


def _changed(base: Any, wanted: Any, path: FieldPath) -> tuple[Any, ...]:
    """The patch of a value in a tuple, which is empty if it needs none."""
    if isinstance(base, dict) and isinstance(wanted, dict):
        patch: Any = patch_between(base, wanted, path)
    elif isinstance(wanted, list) and (key := list_key(base, wanted)):
        patch = list(_changed_items({item[key]: item for item in base}, wanted, key, path))
    else:
        return () if is_same(base, wanted, path) else (wanted,)
    return (patch,) if patch else ()


def _changed_items(base: Data, wanted: list[Data], key: str, path: FieldPath) -> Iterator[Data]:
    for index, item in enumerate(wanted):
        if (old := base.pop(item[key], None)) is None:
            yield item
        elif patch := patch_between(old, item, (*path, index)):
            yield {key: item[key], **patch}
    yield from ({key: name, DELETE: True} for name in base)


def is_same(one: Any, other: Any, path: FieldPath = ()) -> bool:
    ours, theirs = meaning(one, path), meaning(other, path)
    # In Python, True equals 1.
    return bool(ours == theirs) and _flags(ours) == _flags(theirs)


def _flags(value: Any) -> set[FieldPath]:
    return {path for path, leaf in leaves(value) if isinstance(leaf, bool)}


def misordered(rendered: Any, wanted: Any) -> Iterator[list[str]]:
    """The names of each list of `wanted` that `rendered` has in another order."""
    if isinstance(rendered, dict) and isinstance(wanted, dict):
        for key in (key for key in wanted if key in rendered):
            yield from misordered(rendered[key], wanted[key])
    elif (names := names_in(wanted)) and sorted(names) == sorted(ours := names_in(rendered)):
        if names != ours:
            yield names
        for name, item in zip(names, wanted, strict=True):
            yield from misordered(rendered[ours.index(name)], item)


def size_of(patch: Any) -> int:
    """What a patch costs its reader. A deletion is cheaper than a value that no key holds."""
    if isinstance(patch, dict | list) and patch:
        return sum(map(size_of, patch.values() if isinstance(patch, dict) else patch))
    return 1 if patch == DELETE else 2
