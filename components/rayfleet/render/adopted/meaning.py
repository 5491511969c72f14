"""Compares objects by what they mean: `2000m` is `2`, and embedded YAML is its data."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.errors import InputError
from rayfleet.fieldpath import FieldPath
from rayfleet.load.documents import parse_documents
from rayfleet.render.adopted.stored import as_authored, without_server_defaults
from rayfleet.render.bundle import Data
from rayfleet.render.late import Late
from rayfleet.render.pod_specs import map_at
from rayfleet.spec.quantity import canonical_quantity

# Kueue writes these into the pod templates of what it admits.
_FROM_A_FLAVOR = {"nodeSelector", "tolerations"}
_EMBEDDED = ("serveConfigV2", "runtimeEnvYAML")
_MAPS_OF_AMOUNTS = ("requests", "limits", "capability", "deserved", "resource", "hard", "overhead")
_AMOUNTS = ("sizeLimit", "divisor", "nominalQuota", "borrowingLimit", "lendingLimit")
# Go's types hold these by value or omit them when empty. Elsewhere an empty map counts: it selects
# all pods, makes an emptyDir, or moves the hash by which KubeRay restarts a cluster.
_SAME_AS_ABSENT = {
    *_MAPS_OF_AMOUNTS,
    *("metadata", "labels", "annotations", "resources", "scaleStrategy", "guarantee"),
    *("nodeSelector", "tolerations", "env", "envFrom", "ports", "volumes", "volumeMounts"),
    *("initContainers", "imagePullSecrets", "workerGroupSpecs", "policies", "command", "args"),
    *("runtime_env", "deployments"),
}


def meaning(value: Any, path: FieldPath = ()) -> Any:
    """A form in which two spellings of `value`, found at `path` of an object, are equal."""
    if isinstance(value, dict):
        items = ((key, meaning(item, (*path, key))) for key, item in value.items())
        # An empty one takes the autoscaler's default resources away.
        kept = "resources" if path[-1:] == ("autoscalerOptions",) else None
        return {key: item for key, item in items if key == kept or not is_absent(key, item)}
    if isinstance(value, list) and path[-3:] == ("template", "spec", "requirements"):
        return frozenset(map(_requirement, value))  # A NodePool's, which have no order.
    if isinstance(value, list):
        return [meaning(item, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, str) and path[-1:] and path[-1] in _EMBEDDED:
        return meaning(embedded(value)) or value
    if is_amount(path):
        with suppress(ValueError, TypeError):
            return canonical_quantity(value)
    return value


def is_amount(path: FieldPath) -> bool:
    return len(path) > 1 and (path[-2] in _MAPS_OF_AMOUNTS or path[-1] in _AMOUNTS)


def _requirement(one: Any) -> str:
    items = sorted(one.items()) if isinstance(one, dict) else [("", one)]
    return str([(k, sorted(map(str, v)) if isinstance(v, list) else v) for k, v in items])


def is_absent(key: str, meant: Any) -> bool:
    return key in _SAME_AS_ABSENT and meant in ({}, [])


@lru_cache(maxsize=64)
def embedded(text: str) -> Any:
    """The data of YAML inside a string, which must not be edited. None if it has none."""
    with suppress(InputError):
        if len(documents := parse_documents(text, "")) == 1:
            return documents[0].data
    return None


def differences(written: Data, live: Data) -> list[FieldPath]:
    """The fields in which a live object is not what the stack file says.

    The server and its webhooks fill in many fields, so one that only the live object has does not
    count. In a Ray object's spec it does: dropping it would restart the pods.
    """
    ours, theirs = (meaning(without_server_defaults(as_authored(one))) for one in (written, live))
    found = list(_unmet(ours, theirs, ()))
    # A default that is written is not met by another value.
    stated = _unmet(meaning(as_authored(written)), theirs, ())
    found += (path for path in stated if _has(theirs, path))
    if written["apiVersion"].startswith("ray.io/"):
        found += _unmet(theirs.get("spec", {}), ours.get("spec", {}), ("spec",))
    if KUEUE_QUEUE_LABEL in map_at(written, "metadata", "labels"):
        found = [path for path in found if _FROM_A_FLAVOR.isdisjoint(path)]
    return list(dict.fromkeys(found))


def _has(value: Any, path: FieldPath) -> bool:
    for step in path:
        value = value[step] if isinstance(step, int) else (value or {}).get(step)
    return value is not None


def _unmet(wanted: Any, actual: Any, path: FieldPath) -> Iterator[FieldPath]:
    if isinstance(wanted, dict) and isinstance(actual, dict | None):
        for key, item in wanted.items():
            yield from _unmet(item, (actual or {}).get(key), (*path, key))
    elif isinstance(wanted, list) and isinstance(actual, list) and len(wanted) == len(actual):
        for index, pair in enumerate(zip(wanted, actual, strict=True)):
            yield from _unmet(*pair, (*path, index))
    # Go leaves a false, a zero and an empty text or list out.
    elif wanted != actual and (wanted or actual is not None) and not isinstance(wanted, Late):
        yield path
