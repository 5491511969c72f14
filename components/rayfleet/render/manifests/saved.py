"""A user's object as it will be saved, so that a later preview of it is empty and passes."""

from contextlib import suppress
from typing import Any

from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.adopted.meaning import is_amount
from rayfleet.render.bundle import Data
from rayfleet.render.pod_specs import map_at
from rayfleet.spec.quantity import canonical_quantity

# In another group, a field such as `limits` need not hold quantities.
_KNOWN_GROUPS = ("ray.io", ".volcano.sh", "kueue.x-k8s.io", "karpenter.sh")


def is_built_in(body: Data) -> bool:
    group: str = body["apiVersion"].rpartition("/")[0]
    return "." not in group or group.endswith(".k8s.io")


def as_saved(body: Data) -> Data:
    """With quantities as Kubernetes writes them, and without the `suspend` that Kueue keeps."""
    is_known = is_built_in(body) or body["apiVersion"].partition("/")[0].endswith(_KNOWN_GROUPS)
    saved: Data = _with_canonical_amounts(body, (), is_known)
    if KUEUE_QUEUE_LABEL in map_at(saved, "metadata", "labels"):
        map_at(saved, "spec").pop("suspend", None)
    return saved


def _with_canonical_amounts(value: Any, path: FieldPath, is_known: bool) -> Any:
    if isinstance(value, dict):
        return {k: _with_canonical_amounts(v, (*path, k), is_known) for k, v in value.items()}
    if isinstance(value, list):
        return [_with_canonical_amounts(v, (*path, i), is_known) for i, v in enumerate(value)]
    in_container = path[-5:-4] in (("containers",), ("initContainers",))
    if path[0] == "spec" and is_amount(path) and (is_known or in_container):
        with suppress(ValueError):
            return canonical_quantity(value)
    return value
