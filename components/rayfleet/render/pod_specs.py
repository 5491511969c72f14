"""Finds the pod templates and containers of a rendered object, whatever its kind.

The object may hold a user's patch. What that has put in the wrong shape is skipped here, and
reported by the rules.
"""

from collections.abc import Iterator
from typing import Any

from rayfleet.render.bundle import Data


def pod_templates(data: Any) -> Iterator[Data]:
    """Every map whose `spec` lists containers."""
    if isinstance(data, dict) and containers(data):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from pod_templates(value)


def containers(template: Data) -> list[Data]:
    """Init containers come last."""
    spec = map_at(template, "spec")
    return [*maps_in(spec.get("containers")), *maps_in(spec.get("initContainers"))]


def map_at(data: Any, *path: str) -> Data:
    """The map at `path`, or an empty one that is no part of `data`."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def maps_in(items: Any) -> list[Data]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def ray_cluster_in(body: Data) -> Data:
    """The RayClusterSpec of a Ray object. Empty for any other kind."""
    path = {
        "RayCluster": ("spec",),
        "RayService": ("spec", "rayClusterConfig"),
        "RayJob": ("spec", "rayClusterSpec"),
        "RayCronJob": ("spec", "jobTemplate", "rayClusterSpec"),
    }.get(body.get("kind", ""))
    return map_at(body, *path) if path else {}
