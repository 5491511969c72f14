"""Refuses an edit that the cluster cannot apply: a fixed field changes, or a volume shrinks."""

import json
from collections.abc import Iterator
from fractions import Fraction

from rayfleet.checks.field import Field
from rayfleet.graph.fixed import FixedFields
from rayfleet.graph.inventory import Inventory


def fixed_field_problems(old: Inventory, new: Inventory) -> Iterator[str]:
    """`old` is empty for a stack that was last deployed before these fields were kept."""
    for name, now in new.fixed.items():
        was, cluster = old.fixed.get(name), name.rpartition(" on ")[2]
        is_same_cluster = old.connections.get(cluster) == new.connections.get(cluster)
        if was and was.identity == now.identity and is_same_cluster:
            yield from (f"{name}: {problem}" for problem in _problems(was, now))
    for bucket, owner in new.buckets.items():
        if old.buckets.get(bucket, owner) != owner:
            yield (
                f"Bucket {bucket} was created as {old.buckets[bucket]}, and S3 refuses to create "
                f"it again as {owner}. Keep the store's name. Or rename it with `create: false`, "
                "once `deleteData` is off: the bucket then stays, outside the stack."
            )


def _problems(was: FixedFields, now: FixedFields) -> Iterator[str]:
    for path, value in now.values.items():
        if (before := was.values.get(path, value)) != value and not _same_amount(before, value):
            yield (
                f"{path} cannot change once deployed, and would go from {_shown(before)} to "
                f"{_shown(value)}. Restore it under {now.origin}: only a new one can have "
                "another value."
            )
    for path, size in now.sizes.items():
        old, new = _amount(was.sizes.get(path)), _amount(size)
        if old and new and new < old:
            volume = "its volume" if path == "spec" else f"the volume of {path}"
            yield (
                f"{volume} has {was.sizes[path]}, and cannot shrink to {size}. Keep the size "
                f"under {now.origin}, or turn the volume off in one deploy, delete its claim, "
                "and turn it on in the next."
            )


def _amount(value: object) -> Fraction | None:
    return Field(value).quantity()


def _same_amount(old: str, new: str) -> bool:
    amount = _amount(json.loads(old))
    return amount is not None and amount == _amount(json.loads(new))


def _shown(value: str) -> str:
    return "unset" if value in ("null", '""', "{}") else value.strip('"')
