"""Turns the late values in rendered data into Outputs."""

from collections.abc import Mapping
from typing import Any

import pulumi

from rayfleet.errors import RayfleetError
from rayfleet.render.late import Concat, Generated, Json, Ref

Sources = Mapping[str, Any]
"""By name: a resource, or a map of Inputs."""


def resolve(data: Any, sources: Sources) -> Any:
    match data:
        case dict():
            return {key: resolve(value, sources) for key, value in data.items()}
        case list() | tuple():
            return [resolve(item, sources) for item in data]
        case Concat(parts):
            known = pulumi.Output.all(*resolve(parts, sources))
            return known.apply(lambda values: "".join(map(_text, values)))
        case Json(content):
            return pulumi.Output.json_dumps(resolve(content, sources), sort_keys=True)
        case Generated():
            return data.text()
        case Ref():
            value = _look_up(data, sources)
            return pulumi.Output.secret(value) if data.secret else value
    return data


def _text(value: Any) -> str:
    """The engine hands whole numbers over as floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _output_of(resource: Any, path: str) -> Any:
    if not path:
        return resource
    name, *steps = path.split(".")
    output = getattr(resource, name)
    for step in steps:
        output = output.apply(lambda value, step=step: value[step])
    return output


def _look_up(ref: Ref, sources: Sources) -> Any:
    source = sources.get(ref.source, {})
    if not isinstance(source, Mapping):
        return _output_of(source, ref.attribute)
    if ref.attribute not in source:
        raise RayfleetError(
            f"The spec refers to '{ref.attribute}', which was not given. "
            f"Pass it to the component in `{ref.source}`."
        )
    return source[ref.attribute]
