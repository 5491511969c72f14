"""Suggestions for an unknown field: another spelling, or another place in the object."""

from collections.abc import Sequence
from functools import lru_cache

from rayfleet.checks.model.schema.shapes import Shape
from rayfleet.spec.problems import choices, nearest

_MAX_DISTANCE = 4


@lru_cache(maxsize=4096)
def misspelling_of(key: str, shape: Shape, cutoff: float = 0.8) -> str | None:
    return nearest(key.replace("_", "").replace("-", ""), shape.fields, cutoff)


def fix_for(key: str, shape: Shape, ancestors: Sequence[tuple[str, Shape]]) -> str:
    """`ancestors` are the paths and shapes of the maps around this one, nearest first."""
    meant = misspelling_of(key, shape)
    below = _place_below(key, shape)
    above = next((path for path, ancestor in ancestors if key in ancestor.fields), None)
    if meant and (meant.lower() == key.lower() or (below is None and above is None)):
        return f"Did you mean '{meant}'?"
    places = [f"down to {below}"] if below else []
    if above is not None:
        places.append(f"up to {above or 'the top level'}")
    if not places:
        beside = ((path, _place_below(key, ancestor)) for path, ancestor in ancestors)
        places = [f"to {path}.{place}" for path, place in beside if path and place][:1]
    if not places:
        return choices(key, list(shape.fields))
    return f"Move it {', or '.join(places)}." + (f" Or did you mean '{meant}'?" if meant else "")


@lru_cache(maxsize=4096)
def _place_below(key: str, shape: Shape) -> str | None:
    level = [("", shape)]
    for _ in range(_MAX_DISTANCE):
        level = [
            (f"{path}.{name}{'[]' * (child.type == 'list')}", inner)
            for path, parent in level
            for name, child in parent.fields.items()
            if (inner := child.item if child.type == "list" else child) and inner.fields
        ]
        found = [path for path, inner in level if key in inner.fields]
        if found:
            # Of places equally near, a pod's or a container's is the likeliest.
            return min(found, key=lambda path: "template" not in path.lower())[1:]
    return None
