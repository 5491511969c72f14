"""Merges a user's `patch` or chart `values` over rendered data."""

from typing import Any, TypeVar

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data
from rayfleet.spec.freeform import DELETE, list_key
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.problems import Problem, SpecError

Chart = TypeVar("Chart", bound=ChartSpec)


def merged(base: Any, patch: Any) -> Any:
    """Maps merge by key, and lists of named items by name. Anything else is replaced."""
    if isinstance(patch, dict):
        base = base if isinstance(base, dict) else {}
        result = base | {key: merged(base.get(key), patch[key]) for key in sorted(patch)}
        return {key: value for key, value in result.items() if patch.get(key) != DELETE}
    if not isinstance(patch, list):
        return patch
    key = list_key(base, patch)
    if key is None:
        return [merged(None, item) for item in patch]
    items = {item[key]: item for item in base}
    for item in patch:
        items[item[key]] = merged(items.get(item[key]), item)
    return [item for item in items.values() if DELETE not in item]


def patched_object(body: Data, patch: Data, origin: FieldPath) -> Data:
    """`body` with `patch` merged in. `origin` locates the spec that holds the patch."""
    result: Data = merged(body, patch)
    if _identity(result) != _identity(body):
        raise SpecError(
            [
                Problem(
                    (*origin, "patch"),
                    "The patch changes the object's kind, name or namespace, which other objects "
                    "refer to.",
                    "Use the name and the namespace key in the stack file.",
                )
            ]
        )
    return result


def _identity(body: Data) -> list[Any]:
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        return []
    return [body.get("apiVersion"), body.get("kind"), *map(metadata.get, ("name", "namespace"))]


def overridden(base: Chart, override: Chart | None) -> Chart:
    """`base`, with the keys that a per-cluster `override` sets."""
    if override is None:
        return base
    stated = {name: getattr(override, name) for name in override.model_fields_set}
    return base.model_copy(update=stated | {"values": merged(base.values, override.values)})
