"""YAML and JSON text to data with line numbers, within stated limits.

The data is built from libyaml's events: its own composer recurses without a bound, accepts
duplicate keys and keeps no positions.
"""

from dataclasses import dataclass, field
from functools import cache, partial
from sys import intern
from typing import Any, Self

import yaml

from rayfleet.errors import InputError, Location
from rayfleet.fieldpath import FieldPath
from rayfleet.finding import Finding
from rayfleet.load.json_text import json_as_yaml
from rayfleet.load.scalars import KUBERNETES_KEYWORDS, Keywords, resolve_plain
from rayfleet.load.syntax import syntax_fix

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOO_DEEP = f"nested over {MAX_DEPTH} levels deep. Flatten it."
MERGE_KEY = "<<"
_STRING_TAGS = {"!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary"}

# Mirrors the data: for each key or index, its line and the lines inside its value.
Lines = dict[str | int, tuple[int, "Lines | None"]]

# Marks text whose lines are those of the file, from the one after its key.
_BLOCK: Lines = {}


class LineInFile(int):
    """The line of a value that was merged in from another file."""

    file: str

    def __new__(cls, line: int, file: str) -> Self:
        number = super().__new__(cls, line)
        number.file = file
        return number


def location_of(line: int | None, file: str) -> Location:
    return Location(line.file, int(line)) if isinstance(line, LineInFile) else Location(file, line)


@dataclass(frozen=True)
class Document:
    data: Any
    file: str
    line: int | None = None
    lines: Lines | None = field(default=None, repr=False)
    findings: tuple[Finding, ...] = ()
    """For a stack file: how Pulumi would misread it."""
    is_incomplete: bool = False
    """For a stack file: a part is misplaced, so validating the rest would only list the effects."""
    includes: tuple[str, ...] = ()
    """For a stack file: the other files that its config was read from."""
    environment: Location | None = None
    """For a stack file: where it names ESC environments, whose values only Pulumi can read."""

    def locate(self, path: FieldPath) -> Location:
        """Where `path` was written, or else the nearest parent that was."""
        line, lines, data = self.line, self.lines, self.data
        for depth, step in enumerate(path):
            if lines is _BLOCK and line and isinstance(data, str):
                inside = _line_inside(data, path[depth:])
                return Location(location_of(line, self.file).file, line + inside)
            if lines is None or step not in lines:
                break
            line, lines = lines[step]
            data = _item(data, step)
        return location_of(line, self.file)

    def child(self, key: str | int) -> "Document":
        line, lines = (self.lines or {}).get(key, (self.line, None))
        return Document(self.data[key], self.file, line, lines)


def _item(data: Any, step: str | int) -> Any:
    """The data of a rendered or merged document may lack what its lines have."""
    if isinstance(data, list) and isinstance(step, int):
        return next(iter(data[step : step + 1]), None)
    return data.get(step) if isinstance(data, dict) else None


def _line_inside(text: str, path: FieldPath) -> int:
    """Of a field in YAML or JSON that a value holds as text. 0 if the text is neither."""
    try:
        return next((one.locate(path).line or 0 for one in parse_documents(text, "")), 0)
    except InputError:
        return 0


def parse_documents(
    text: str,
    file: str,
    keywords: Keywords = KUBERNETES_KEYWORDS,
    duplicates: list[str] | None = None,
) -> list[Document]:
    """Every document of `text` that is not empty. With `duplicates`, the last value of a repeated
    key counts, and its refusal is added there."""
    try:
        return Builder(text, file, keywords, duplicates).documents()
    except _NotYamlError:
        if (rewritten := json_as_yaml(text)) is None:
            raise
        return Builder(rewritten, file, keywords, duplicates).documents()


class _NotYamlError(InputError):
    pass


def _unreadable(
    error: yaml.MarkedYAMLError | yaml.reader.ReaderError, text: str, file: str
) -> InputError:
    if isinstance(error, yaml.reader.ReaderError):
        return InputError(f"{file}: not a text file: {error.reason}. Save it as UTF-8.")
    line = error.problem_mark.line + 1 if error.problem_mark else None
    if "nesting depth" in (error.problem or ""):  # libyaml's scanner reads ahead of us.
        return InputError(f"{Location(file, line)}: {_TOO_DEEP}")
    fix = syntax_fix(text, line)
    return _NotYamlError(f"{Location(file, line)}: not valid YAML: {error.problem}. {fix}")


def line_of(event: Any) -> int:
    line: int = event.start_mark.line + 1
    return line


@dataclass(frozen=True)
class _Anchored:
    value: Any
    lines: Lines | None
    size: int
    height: int


class Builder:
    """Builds documents from the parser's events. A subclass can resolve scalars its own way."""

    def __init__(
        self, text: str, file: str, keywords: Keywords, duplicates: list[str] | None = None
    ) -> None:
        self._duplicates = duplicates
        self._next_event = _Loader(text).get_event
        self._text = text
        self._file = file
        # Equal values also become one object, which rules then find in the CPU's cache.
        self._plain = cache(partial(resolve_plain, keywords=keywords))
        self._anchors: dict[str, _Anchored] = {}
        self._values = 0
        self._aliased_values = 0
        self._deepest = 0
        self.version: tuple[int, int] | None = None
        """Of a %YAML directive."""

    def documents(self) -> list[Document]:
        try:
            return self._documents()
        except (yaml.MarkedYAMLError, yaml.reader.ReaderError) as error:
            raise _unreadable(error, self._text, self._file) from None

    def _scalar(self, event: Any) -> Any:
        if event.tag in _STRING_TAGS or (event.style and event.tag is None):
            return event.value
        return self._plain(event.value)

    def _entry(self, event: Any, value: Any) -> tuple[str | None, Any]:
        """A map's key and value. The key is None for a merge."""
        key = intern(event.value)
        return None if key == MERGE_KEY and not event.style else key, value

    def _documents(self) -> list[Document]:
        documents = []
        while (event := self._next_event()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                self.version = self.version or event.version
                root = self._next_event()
                data, lines = self._node(root, 0)
                if data is not None:
                    documents.append(Document(data, self._file, line_of(root), lines))
        return documents

    def _node(self, event: Any, depth: int) -> tuple[Any, Lines | None]:
        if event.anchor is None:
            return self._value(event, depth)
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        values_before, deepest_before = self._values, self._deepest
        self._deepest = depth
        value, lines = self._value(event, depth)
        size, height = self._values - values_before, self._deepest - depth
        self._anchors[event.anchor] = _Anchored(value, lines, size, height)
        self._deepest = max(deepest_before, self._deepest)
        return value, lines

    def _value(self, event: Any, depth: int) -> tuple[Any, Lines | None]:
        self._values += 1
        if type(event) is yaml.ScalarEvent:
            return self._scalar(event), _BLOCK if event.style == "|" else None
        if depth >= self._deepest:
            self._descend(event, depth + 1)
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(depth + 1)
        return self._sequence(depth + 1)

    def _alias(self, event: Any, depth: int) -> tuple[Any, Lines | None]:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise self._refusal(
                event, f"*{event.anchor} names no finished anchor. Define &{event.anchor} above it."
            )
        self._descend(event, depth + anchored.height)
        self._values += anchored.size
        self._aliased_values += anchored.size
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise self._refusal(
                event, f"aliases expand to over {MAX_ALIASED_VALUES:,} values. Use fewer of them."
            )
        return anchored.value, anchored.lines

    def _descend(self, event: Any, depth: int) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise self._refusal(event, _TOO_DEEP)

    def _sequence(self, depth: int) -> tuple[list[Any], Lines]:
        items: list[Any] = []
        lines: Lines = {}
        while type(event := self._next_event()) is not yaml.SequenceEndEvent:
            item, inner = self._node(event, depth)
            lines[len(items)] = (line_of(event), inner)
            items.append(item)
        return items, lines

    def _mapping(self, depth: int) -> tuple[dict[str, Any], Lines]:
        data: dict[str, Any] = {}
        lines: Lines = {}
        merged: list[tuple[dict[str, Any], Lines]] = []
        next_event = self._next_event
        while (kind := type(event := next_event())) is not yaml.MappingEndEvent:
            if kind is not yaml.ScalarEvent:
                raise self._refusal(
                    event, "a key must be plain text. If this is a template, render it first."
                )
            start = next_event()
            # Half of all values are these, and need none of the bookkeeping.
            if type(start) is yaml.ScalarEvent and start.anchor is None and not start.style:
                self._values += 1
                value, inner = self._scalar(start), None
            else:
                value, inner = self._node(start, depth)
            key, value = self._entry(event, value)
            if key is None:
                merged += self._merge_sources(event, value, inner)
                continue
            if key in data:
                reason = f"duplicate key {key!r}, first on line {lines[key][0]}. Keep one."
                if self._duplicates is None:
                    raise self._refusal(event, reason)
                self._duplicates.append(str(self._refusal(event, reason)))
            data[key] = value
            lines[key] = (event.start_mark.line + 1, inner)
        for source, source_lines in merged:
            for key, value in source.items():
                if key not in data:
                    data[key], lines[key] = value, source_lines[key]
        return data, lines

    def _merge_sources(
        self, event: Any, value: Any, lines: Any
    ) -> list[tuple[dict[str, Any], Lines]]:
        if isinstance(value, dict):
            return [(value, lines)]
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return [(item, lines[index][1]) for index, item in enumerate(value)]
        raise self._refusal(event, "<< merges only maps. Point it at a map or a list of maps.")

    def _refusal(self, event: Any, reason: str) -> InputError:
        return InputError(f"{self._file}:{line_of(event)}: {reason}")
