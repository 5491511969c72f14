"""Maps a field of a rendered object to the line of the stack file that caused it."""

from collections.abc import Callable, Iterator
from typing import Any

from rayfleet.conventions.labels import DEMANDS_ANNOTATION, QUEUE_LABEL
from rayfleet.errors import Location
from rayfleet.fieldpath import FieldPath
from rayfleet.load.loaded import CONFIG_PREFIX, LoadedStack

_ESCAPE_HATCHES = ("patch", "values")
_ITEM_NAMES = ("groupName", "name")

# The stack file's key for a rendered field, where the two differ.
_WRITTEN_AS = {
    "headGroupSpec": "head",
    "workerGroupSpecs": "workers",
    "minReplicas": "min",
    "maxReplicas": "max",
    "minSize": "min",
    "maxSize": "max",
    "instanceTypes": "instanceType",
    "nodeSelector": "pool",
    "nvidia.com/gpu": "gpu",
    "object-store-memory": "objectStoreMemory",
    "volumes": "mounts",
    "volumeMounts": "mounts",
    "rayVersion": "version",
    "authOptions": "auth",
    "runtimeEnvYAML": "runtimeEnv",
    "serveConfigV2": "applications",
    QUEUE_LABEL: "queue",
    DEMANDS_ANNOTATION: "demands",
}


def field_locator(
    stack: LoadedStack, origin: FieldPath, body: Any
) -> Callable[[FieldPath], Location]:
    def locate(path: FieldPath) -> Location:
        if origin[:1] == ("manifests",) and len(origin) > 2:
            return stack.locate((*origin, *path))
        written = _written_at(stack, origin)
        steps = list(_named_steps(body, path))
        return stack.locate((*origin, *(_in_hatch(written, steps) or _in_spec(written, steps))))

    return locate


def _written_at(stack: LoadedStack, origin: FieldPath) -> Any:
    written = stack.document.data["config"]
    for depth, step in enumerate(origin):
        key = step if depth else f"{CONFIG_PREFIX}{step}"
        written = written.get(key) if isinstance(written, dict) else None
    return written


def _named_steps(body: Any, path: FieldPath) -> Iterator[str | int]:
    """The path with list indexes replaced by item names, which is how the stack file keys them."""
    for step in path:
        body = _step_into(body, step)
        name = _name_of(body) if isinstance(step, int) else None
        yield name or step


def _step_into(data: Any, step: str | int) -> Any:
    if isinstance(data, dict):
        return data.get(step)
    within = isinstance(data, list) and isinstance(step, int) and step < len(data)
    return data[step] if within else None


def _name_of(item: Any) -> str | None:
    names = (item.get(key) for key in _ITEM_NAMES) if isinstance(item, dict) else ()
    return next((name for name in names if isinstance(name, str)), None)


def _in_hatch(written: Any, steps: list[str | int]) -> FieldPath:
    """The path of the field in a patch or in chart values, if it is set there."""
    hatch = next((key for key in _ESCAPE_HATCHES if _step_into(written, key)), None)
    if hatch is None or not steps:
        return ()
    path: list[str | int] = []
    for step in steps if steps[0] == hatch else (hatch, *steps):
        if isinstance(written, list) and isinstance(step, str):
            step = next((i for i, item in enumerate(written) if _name_of(item) == step), step)
        if (written := _step_into(written, step)) is None:
            return ()
        path.append(step)
    return tuple(path)


def _in_spec(written: Any, steps: list[str | int]) -> FieldPath:
    """The steps of the rendered path that also exist as keys in the stack file."""
    path: list[str | int] = []
    for index, step in enumerate(steps):
        if step == "resources" and "template" in steps[:index]:
            continue  # A container's. The stack file's `resources` are Ray's custom ones.
        for key in (step, _WRITTEN_AS.get(str(step), step)):
            if isinstance(written, dict) and key in written:
                path.append(key)
                written = written[key]
                break
    return tuple(path)
