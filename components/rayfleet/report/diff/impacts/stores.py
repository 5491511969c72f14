"""Stores that are left behind: their users are pointed elsewhere, and no data is copied."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.freeform import leaves
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.storage import StoreSpec

# Of each kind of store, the keys that say where its data is.
_LOCATION_KEYS = ("endpoint", "bucket", "prefix", "server", "path", "id", "accessPoint", "uri")
_KINDS = ("s3", "s3Compatible", "nfs", "efs", "lustre", "hdfs")
_USING_KEYS = {"stores", "readOnlyStores", "store"}


def left_behind(old: StackSpec, new: StackSpec) -> dict[str, str]:
    """For each store whose users get other data, the store that they now use."""
    return dict(_left_behind(old, new)) if old.storage != new.storage else {}


def _left_behind(old: StackSpec, new: StackSpec) -> Iterator[tuple[str, str]]:
    before, after = _locations(old), _locations(new)
    used, uses = _users(old), _users(new)
    for name, location in before.items():
        if name in new.storage:
            successors = {name}
        else:
            added = after.keys() - before.keys()
            successors = {other for other in added if after[other][0] == location[0]}
            for user, names in used.items():
                successors |= (uses[user] - names) & after.keys() if name in names else set()
        if successors and not any(after.get(other) == location for other in successors):
            yield name, min(successors)


def _locations(stack: StackSpec) -> dict[str, tuple[Any, ...]]:
    found = {name: _location(stack, name, store) for name, store in stack.storage.items()}
    return {name: location for name, location in found.items() if location}


def _location(stack: StackSpec, name: str, store: StoreSpec) -> tuple[Any, ...]:
    """Its kind first. Empty for scratch space, which holds nothing for long."""
    data = store.model_dump(by_alias=True)
    for kind in _KINDS:
        if data[kind]:
            keys = [str(data[kind].get(key) or "").rstrip("/") for key in _LOCATION_KEYS]
            is_made = store.is_created and store.is_file_system
            return (kind, *keys, *((name, stack.cluster_of(store)) if is_made else ()))
    return ()


def _users(stack: StackSpec) -> dict[FieldPath, set[str]]:
    """The stores of each workload, team or other part of the stack that names any."""
    found = defaultdict(set)
    for path, value in leaves(stack.model_dump(by_alias=True, exclude_defaults=True)):
        keys = path[:-1] if isinstance(path[-1], int) else path
        if keys[-1] in _USING_KEYS and isinstance(value, str):
            found[keys[:-1]].add(value)
    return found
