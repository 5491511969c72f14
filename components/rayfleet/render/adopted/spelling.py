"""`omit` and `listOrder`: what keeps an adopted workload spelt as the object that runs.

KubeRay tells that pods are out of date by a hash of the spec. So a field that says the same as its
absence, or a list in another order, would restart them at the first edit.
"""

from collections.abc import Sequence
from typing import Any

from rayfleet.render.adopted.meaning import is_absent
from rayfleet.spec.freeform import list_key


def omitting(value: Any, fields: Sequence[str], at: str = "") -> Any:
    """Without the fields whose dotted path ends in one of `fields`."""
    if isinstance(value, list):
        return [omitting(item, fields, at) for item in value]
    if not isinstance(value, dict) or not fields:
        return value
    endings = tuple(f".{field}" for field in fields)
    paths = {key: f"{at}.{key}" for key in value}
    kept = {
        key: omitting(value[key], fields, path)
        for key, path in paths.items()
        if not path.endswith(endings)
    }
    return {key: item for key, item in kept.items() if not is_absent(key, item)}


def names_in(items: Any) -> list[str]:
    """Empty unless it is a list of named items."""
    key = list_key(items, items) if isinstance(items, list) else None
    return [item[key] for item in items] if key else []


def in_order(value: Any, orders: Sequence[Sequence[str]]) -> Any:
    """A list takes the longest of `orders` that it has all names of. Other items come last."""
    if isinstance(value, dict):
        return {key: in_order(item, orders) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items, names = [in_order(item, orders) for item in value], names_in(value)
    if not (order := max((one for one in orders if {*one} <= {*names}), key=len, default=())):
        return items
    ranks = [order.index(name) if name in order else len(order) for name in names]
    return [items[index] for index in sorted(range(len(items)), key=ranks.__getitem__)]
