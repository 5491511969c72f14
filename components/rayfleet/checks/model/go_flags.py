"""Command lines and values as Go programs read them."""

import re
from collections.abc import Iterable

from rayfleet.checks.field import Field

GO_TRUE = ("1", "t", "T", "true", "TRUE", "True")
GO_FALSE = ("0", "f", "F", "false", "FALSE", "False")

_DURATION = re.compile(r"\+?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|µs|μs|ms|s|m|h))+")


def is_positive_duration(text: str) -> bool:
    return _DURATION.fullmatch(text) is not None and any(digit in text for digit in "123456789")


def container_flags(container: Field) -> dict[str, tuple[str, Field]]:
    return flags_in([*container["command"], *container["args"]])


def flags_in(words: Iterable[Field]) -> dict[str, tuple[str, Field]]:
    """By name, each flag's value and its place. A flag with no value is `true`."""
    flags: dict[str, tuple[str, Field]] = {}
    waiting = None
    for word in words:
        text = word.text() or ""
        if text.startswith("-"):
            name, equals, value = text.lstrip("-").partition("=")
            flags[name] = (value if equals else "true", word)
            waiting = None if equals else name
        elif waiting:
            flags[waiting], waiting = (text, word), None
    return flags


def comma_list(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]
