"""Node objects, kept equal to a stack's pools. kwok or a real kubelet takes them over."""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from fractions import Fraction

from rayfleet.conventions.labels import HOSTNAME_LABEL
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.sandbox.api import Api

# Annotations, not labels: a selector must not work here and match nothing on real nodes.
POOL_ANNOTATION = "rayfleet.sandbox/pool"
_SHAPE_ANNOTATION = "rayfleet.sandbox/shape"
_LONGEST_LABEL = 63

NODES = "/api/v1/nodes"
PODS = "/api/v1/pods"


def shapes_by_node(shapes: Iterable[NodeShape]) -> dict[str, NodeShape]:
    return {f"{shape.pool}-{index}": shape for shape in shapes for index in range(shape.max_count)}


def node_objects(shapes: Iterable[NodeShape]) -> dict[str, Data]:
    return {name: _node(name, shape) for name, shape in shapes_by_node(shapes).items()}


def sync_nodes(api: Api, shapes: Iterable[NodeShape]) -> None:
    """Creates, replaces and deletes the sandbox's own nodes. A replaced node loses its pods."""
    wanted = node_objects(shapes)
    present = {
        node["metadata"]["name"]: digest for node in api.items(NODES) if (digest := _digest(node))
    }
    kept = {name for name, node in wanted.items() if present.get(name) == _digest(node)}
    if outdated := present.keys() - kept:
        _remove(api, outdated)
    for name, node in wanted.items():
        if name not in kept:
            api.create(NODES, node)


def all_ready(api: Api) -> bool:
    return all(_is_ready(node) for node in api.items(NODES))


def kubelet_is_ready(api: Api, name: str, machine_id: str) -> bool:
    """The id tells a report of this boot from one that an earlier boot left."""
    status = api.get(f"{NODES}/{name}")["status"]
    conditions = {(c["type"], c["status"]) for c in status.get("conditions", ())}
    return status["nodeInfo"]["machineID"] == machine_id and ("Ready", "True") in conditions


def _is_ready(node: Data) -> bool:
    return any(condition["type"] == "Ready" for condition in node["status"].get("conditions", ()))


def _remove(api: Api, names: set[str]) -> None:
    for name in names:
        api.delete(f"{NODES}/{name}")
    # The controller manager would do this too, but only after a minute.
    for pod in api.items(PODS):
        if pod["spec"].get("nodeName") in names:
            api.delete("/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"]))


def _digest(node: Data) -> str | None:
    digest: str | None = node["metadata"].get("annotations", {}).get(_SHAPE_ANNOTATION)
    return digest


def _node(name: str, shape: NodeShape) -> Data:
    hostname = name[-_LONGEST_LABEL:].lstrip("-.")
    resources = {resource: _quantity(amount) for resource, amount in shape.allocatable.items()}
    node: Data = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME_LABEL: hostname, **shape.labels}},
        "spec": {"taints": [asdict(taint) for taint in shape.taints]},
        "status": {"allocatable": resources, "capacity": resources},
    }
    digest = hashlib.sha256(json.dumps(node, sort_keys=True).encode()).hexdigest()[:16]
    node["metadata"]["annotations"] = {POOL_ANNOTATION: shape.pool, _SHAPE_ANNOTATION: digest}
    return node


def _quantity(amount: Fraction) -> str:
    return str(amount) if amount.denominator == 1 else f"{math.floor(amount * 1000)}m"
