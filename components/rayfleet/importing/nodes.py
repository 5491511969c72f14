"""Describes `Node` objects as pools, for the checks. The nodes stay their owner's."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from pydantic import ValidationError

from rayfleet.checks.field import Field
from rayfleet.conventions.labels import (
    ARCHITECTURE_LABEL,
    HOSTNAME_LABEL,
    INSTANCE_TYPE_LABEL,
    NODE_POOL_LABEL,
    OS_LABEL,
    POOL_LABEL,
)
from rayfleet.importing.pods import plain, whole
from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.quantity import GPU, MI, format_quantity

_POOL_LABELS = (
    POOL_LABEL,
    NODE_POOL_LABEL,
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
)
# They say how a node is doing, and come and go.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
)


def pools_of(nodes: list[Data], selected: Collection[str]) -> Iterator[tuple[str, Data | None]]:
    """Each pool's name, and its keys. None for a node that does not say what it offers.

    `selected` are the label keys that pods choose nodes by.
    """
    alike: dict[str, list[tuple[str, Data]]] = defaultdict(list)
    for node in nodes:
        pool = _pool(node, selected)
        if not (_is_valid(pool) or _is_valid(pool := _untyped(pool, node))):
            yield node["metadata"]["name"], None
            continue
        # Nodes of one type differ in memory by a few pages.
        shape = {key: value for key, value in pool.items() if key != "memory"}
        gib = (whole(pool["memory"]) or 0) >> 30 if "memory" in pool else 0
        alike[repr((shape, gib))].append((_name(node), pool))
    for members in alike.values():
        name, smallest = min(members, key=lambda one: whole(one[1].get("memory")) or 0)
        yield name, smallest | {"min": len(members), "max": len(members)}


def _pool(node: Data, selected: Collection[str]) -> Data:
    labels, status = map_at(node, "metadata", "labels"), map_at(node, "status")
    offered = dict(map_at(status, "allocatable") or map_at(status, "capacity"))
    memory = Field(offered.pop("memory", None)).quantity()
    taints = [
        taint_keys(one)
        for one in maps_in(map_at(node, "spec").get("taints"))
        if not str(one.get("key")).startswith(_PASSING_TAINTS)
    ]
    pool_label = next((key for key in _POOL_LABELS if key in labels), None)
    pool = present(
        instanceType=labels.get(INSTANCE_TYPE_LABEL),
        cpu=plain(offered.pop("cpu", None)),
        memory=memory and format_quantity("memory", memory // MI * MI),
        gpu=whole(offered.pop(GPU, None)) or None,
        resources={name: _amount(name, value) for name, value in offered.items() if whole(value)},
        architecture="arm64" if labels.get(ARCHITECTURE_LABEL) == "arm64" else None,
        labels={key: value for key, value in labels.items() if key in (*selected, pool_label)},
    )
    # Left out, a GPU pool would have the usual taint.
    return pool | ({"taints": taints} if taints or "gpu" in pool else {})


def taint_keys(taint: Data) -> Data:
    return {"key": taint.get("key"), "value": taint.get("value", ""), "effect": taint.get("effect")}


def _amount(name: str, value: Any) -> Any:
    return plain(format_quantity(name, whole(value) or 0))


def _untyped(pool: Data, node: Data) -> Data:
    """For a type that rayfleet does not know. Such a pool needs a label."""
    labels = {OS_LABEL: "linux"} | map_at(node, "metadata", "labels")
    key = INSTANCE_TYPE_LABEL if INSTANCE_TYPE_LABEL in labels else OS_LABEL
    rest = {name: value for name, value in pool.items() if name != "instanceType"}
    return rest | {"labels": pool.get("labels") or {key: labels[key]}}


def _is_valid(pool: Data) -> bool:
    try:
        NodePoolSpec.model_validate(pool | {"max": 1})
    except ValidationError:
        return False
    return True


def _name(node: Data) -> str:
    labels = {HOSTNAME_LABEL: node["metadata"]["name"]} | map_at(node, "metadata", "labels")
    keys = (*_POOL_LABELS, INSTANCE_TYPE_LABEL, HOSTNAME_LABEL)
    return as_name(next(str(labels[key]) for key in keys if key in labels))


def as_name(text: str) -> str:
    """A key of the stack file that reads like `text`, with room for a number."""
    return re.sub("[^a-z0-9]+", "-", text.lower())[:56].strip("-") or "unnamed"


def unused_name(name: str, taken: Collection[str]) -> str:
    names = (name, *(f"{name}-{count}" for count in range(2, len(taken) + 2)))
    return next(one for one in names if one not in taken)
