"""A resource's properties, as the engine hands them to a policy, turned into plain data."""

from collections.abc import Mapping, Sequence
from typing import Any

from pulumi_policy.proxy import UnknownValueError

from rayfleet.render.late import Late, Ref

_UNKNOWN = Late()


def plain(value: Any) -> Any:
    """Plain data, with unknowns as late values: reading one of the SDK's would abort the policy."""
    if isinstance(value, Mapping):
        return {key: _item(value, key) for key in value if not _is_pulumis_own(key)}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_item(value, index) for index in range(len(value))]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float | None) else _UNKNOWN  # An asset.


def _item(container: Any, key: str | int) -> Any:
    try:
        return plain(container[key])
    except UnknownValueError:
        return _UNKNOWN


def _is_pulumis_own(key: str) -> bool:
    return key in ("__defaults", "__inputs", "__initialApiVersion", "__fieldManager", "__meta")


def linked(key: str, value: Any, sources: Mapping[str, str]) -> Any:
    """With each unknown as a reference to the resource that it comes from, where that is clear.

    `sources` are the type tokens, by name, of all that the top-level input depends on.
    """
    if isinstance(value, dict):
        return {inner: linked(inner, item, sources) for inner, item in value.items()}
    # Of several, `subnetIds` come from the Subnets.
    by_type = [n for n, token in sources.items() if token.rpartition(":")[2].lower() in key.lower()]
    names = by_type or list(sources)
    if not isinstance(value, list):
        return Ref(names[0], "") if value is _UNKNOWN and len(names) == 1 else value
    if value == [_UNKNOWN] * len(names):
        return [Ref(name, "") for name in names]
    return [linked(key, item, sources) for item in value]


def known_identifiers(outputs: Mapping[str, Any]) -> dict[str, str]:
    """A resource's id, ARN and name, as far as they exist yet."""
    found = {key: _item(outputs, key) for key in ("id", "arn", "name") if key in set(outputs)}
    return {key: value for key, value in found.items() if isinstance(value, str)}
