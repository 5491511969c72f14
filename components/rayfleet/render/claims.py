"""The persistent volume claims that an object or a chart's values ask for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rayfleet.fieldpath import FieldPath, format_path
from rayfleet.render.bundle import Data
from rayfleet.render.immutable import value_at

_TEMPLATE_KEYS = ("volumeClaimTemplate", "volumeClaimTemplates")


@dataclass(frozen=True)
class Claim:
    size: Any
    storage_class: Any
    is_template: bool
    """A StatefulSet makes the claim once: it never gets an edit, and outlives its template."""


def claims_of(body: Data) -> dict[str, Claim]:
    """By path, which is `spec` for a PersistentVolumeClaim. A chart's body holds its `values`,
    which are read by the keys that charts share: `volumeClaimTemplate`, `persistence` and `pvc`."""
    if body.get("kind") == "PersistentVolumeClaim":
        return {"spec": _claim(body, is_template=False)}
    key = "spec" if body.get("kind") == "StatefulSet" else "values"
    return {format_path(path): claim for path, claim in _claims_under(body.get(key), (key,))}


def _claims_under(data: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Claim]]:
    for key, value in data.items() if isinstance(data, dict) else ():
        at = (*path, key)
        if key in _TEMPLATE_KEYS and isinstance(value, list):
            yield from (((*at, n), _claim(one, is_template=True)) for n, one in enumerate(value))
        elif key in _TEMPLATE_KEYS and value:
            yield at, _claim(value, is_template=True)
        elif key == "pvc" or (key == "persistence" and value_at(value, "enabled") is True):
            storage_class = value_at(value, "storageClassName") or value_at(value, "storageClass")
            yield at, Claim(value_at(value, "size"), storage_class, is_template=key == "pvc")
        else:
            yield from _claims_under(value, at)


def _claim(body: Any, *, is_template: bool) -> Claim:
    size = value_at(body, "spec.resources.requests.storage")
    return Claim(size, value_at(body, "spec.storageClassName"), is_template)
