"""Reads YAML as Pulumi's engine reads a stack file.

The engine parses the file with Go's yaml.v3, writes it out, parses it again, and passes each
config value on as JSON. That changes some values and refuses others. A differential test holds
this module to the real engine.
"""

import base64
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from rayfleet.finding import Severity
from rayfleet.load.documents import MERGE_KEY, Builder, Lines, line_of
from rayfleet.load.scalars import INT64, PULUMI_KEYWORDS, resolve_plain

_YAML_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_SLASH_ESCAPE = re.compile(r"(?<!\\)(\\\\)*\\/")
_BREAKS = "\n\u2028\u2029"
# yaml.v3 writes text of several lines as a block, unless it holds one of these.
_NOT_A_BLOCK = re.compile(
    rf" ([{_BREAKS}]|\Z)|[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]"
)
_QUOTE = "Put it in quotes."


@dataclass(frozen=True, eq=False)
class Noted:
    """A value with a finding. An error means that the engine refuses the file."""

    value: Any
    severity: Severity
    message: str
    fix: str


EMPTY_KEY = "This key has no value, so it counts as left out."


class PulumiBuilder(Builder):
    """Its documents hold `Noted` values, since only the caller knows which parts Pulumi uses."""

    def __init__(self, text: str, file: str) -> None:
        super().__init__(text, file, PULUMI_KEYWORDS)
        self._in_flow = False
        self._has_merged = False
        self.anchor_lines: dict[int, int] = {}
        """The line of each anchor, by the `id` of the map or list that it names."""

    def _value(self, event: Any, depth: int) -> tuple[Any, Lines | None]:
        outer = self._in_flow
        self._in_flow = outer or bool(getattr(event, "flow_style", False))
        value, lines = super()._value(event, depth)
        self._in_flow = outer
        if event.anchor and lines is not None:
            self.anchor_lines[id(value)] = line_of(event)
        return value, lines

    def _mapping(self, depth: int) -> tuple[dict[str, Any], Lines]:
        outer, self._has_merged = self._has_merged, False
        mapping = super()._mapping(depth)
        self._has_merged = outer
        return mapping

    def _scalar(self, event: Any) -> Any:
        value = self._parsed(event)
        if isinstance(value, str):
            return _text_as_passed(value)
        if value is None and not (event.value or event.tag):
            return Noted(None, Severity.WARNING, EMPTY_KEY, "Give it a value, or remove the key.")
        if isinstance(value, float):
            return _float_as_passed(value, event.value)
        if _is_uint64(value):
            message = "Pulumi crashes on a whole number that is above 9223372036854775807."
            return _refused(value, message)
        return value

    def _entry(self, event: Any, value: Any) -> tuple[str | None, Any]:
        if event.value == MERGE_KEY:  # In quotes too, since the engine's copy drops them.
            if self._has_merged:
                raise self._refusal(event, "Pulumi refuses a second <<. Write `<<: [*a, *b]`.")
            self._has_merged = True
            return None, value
        key = self._parsed(event)
        if isinstance(key, Noted):
            return event.value, Noted(value, key.severity, key.message, key.fix)
        is_date = not (event.style or event.tag) and _DATE.fullmatch(event.value)
        text = f"{key} 00:00:00 +0000 UTC" if is_date else _as_go_prints(key)
        if text == event.value or event.tag:
            return text, value
        message = f"Pulumi reads the key {event.value} as '{text}'."
        return text, Noted(value, Severity.WARNING, message, "Put the key in quotes.")

    def _parsed(self, event: Any) -> Any:
        """The scalar after the engine's first parse."""
        text, tag = event.value, None if event.tag == "!" else event.tag
        if not event.style and self._in_flow and "?" in text:
            return _refused(text, "Pulumi cannot parse an unquoted '?' inside {} or [].")
        if event.style == '"' and _SLASH_ESCAPE.search(self._source(event)):
            return _refused(text, "Pulumi cannot parse the escape \\/.", "Write a plain /.")
        if tag == f"{_YAML_TAG}binary":
            return _decoded(text)
        types = _TAGGED_TYPES.get(tag.removeprefix(_YAML_TAG)) if tag else None
        if not types and (tag or event.style):
            return text
        if _NOT_FINITE.fullmatch(text):
            return _refused(text, f"Pulumi cannot pass on {text}, since JSON has no such number.")
        value = resolve_plain(text, PULUMI_KEYWORDS)
        if types and (type(value) not in types or (float in types and _is_uint64(value))):
            return _refused(text, "The value does not have its tag's type.", "Remove the tag.")
        return float(value or 0) if types and float in types else value

    def _source(self, event: Any) -> str:
        return self._text[event.start_mark.index : event.end_mark.index]


def _is_uint64(value: Any) -> bool:
    return type(value) is int and value not in INT64


def _refused(value: Any, message: str, fix: str = _QUOTE) -> Noted:
    return Noted(value, Severity.ERROR, message, fix)


def _decoded(text: str) -> str | Noted:
    try:
        return base64.b64decode(text.replace("\n", ""), validate=True).decode(errors="replace")
    except ValueError:
        return _refused(text, "This is tagged !!binary, and is not base64.", "Remove the tag.")


def _text_as_passed(text: str) -> str | Noted:
    if "\n" not in text or text[0] not in f"\t{_BREAKS}" or _NOT_A_BLOCK.search(text):
        return text
    if text[0] == "\t":
        message = "Pulumi cannot read text of several lines that starts with a tab."
        return _refused(text, message, "Remove that tab.")
    return text[1:]  # The block that yaml.v3 writes loses its first line break.


def _float_as_passed(number: float, written: str) -> float | Noted:
    """JSON has one type of number, so a whole one arrives as an integer."""
    passed = int(Decimal(repr(number))) if number.is_integer() and abs(number) < 1e21 else number
    if abs(number) >= INT64.stop and written.lstrip("+-").replace("_", "").isdigit():
        message = f"Pulumi rounds this number to {passed}."
        return Noted(passed, Severity.WARNING, message, "Put it in quotes to keep its digits.")
    return passed


def _as_go_prints(key: str | float | None) -> str:
    if key is None:
        return "<nil>"
    if isinstance(key, float):
        digits = Decimal(repr(key + 0.0)).normalize()
        if -4 <= digits.adjusted() < 6:
            return f"{digits:f}"
        return f"{key:.{len(digits.as_tuple().digits) - 1}e}"
    return str(key).lower() if isinstance(key, bool) else str(key)
