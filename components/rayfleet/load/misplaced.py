"""Finds the parts of a stack file that were meant for rayfleet and would not reach it.

Pulumi ignores keys that it does not know, and rayfleet reads only `rayfleet:` keys directly under
`config:`. A section anywhere else counts as removed, so `pulumi up` would delete what it holds.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_origin

from rayfleet.fieldpath import FieldPath, format_path
from rayfleet.finding import SPEC_RULE, Finding, Severity
from rayfleet.load.documents import Document
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.spec.field_types import as_model, item_type, type_at
from rayfleet.spec.problems import nearest
from rayfleet.spec.stack import SECRETS_SECTION, StackSpec
from rayfleet.spec.teams.defaults import raw_map

_NAMESPACE = CONFIG_PREFIX.rstrip(":")
_PULUMI_KEYS = ("config", "encryptionsalt", "encryptedkey", "secretsprovider", "environment")
_INLINE_ENVIRONMENT = ("environment", "values", "pulumiConfig")
_MAX_KEY_LENGTH = 40
_TWO_WORDS = re.compile(r"\W*(ray\W?fleet|\w+?)[\W_]+(?:config:)?(\w+)\W*", re.IGNORECASE)
_IGNORED = "rayfleet would ignore this key"
_IF_OWN = "If it is your program's own, write it as PROJECT:"
_DELETES = f"{_IGNORED}, and `pulumi up` would delete what it has deployed from it."


@dataclass(frozen=True)
class Misplaced:
    path: FieldPath
    finding: Finding
    section: str | None = None
    """The section that the key's value is, if it is a whole one."""


def misplaced_keys(document: Document, anchor_lines: Mapping[int, int]) -> list[Misplaced]:
    """`anchor_lines` marks the maps that are templates for aliases, and may stand anywhere."""
    return list(_Search(document, anchor_lines).results())


def meant_section(key: str) -> str | None:
    """The section that a key such as `rayflet:ray` or `rayfleet.ray` was meant to be."""
    match = len(key) <= _MAX_KEY_LENGTH and _TWO_WORDS.fullmatch(key)
    if not match or not _is_near(match[1], _NAMESPACE):
        return None
    return nearest(match[2], StackSpec.written_keys())


def _is_near(word: str, meant: str) -> bool:
    return nearest(word, [meant], cutoff=0.75) is not None


@dataclass
class _Search:
    document: Document
    anchor_lines: Mapping[int, int]

    def __post_init__(self) -> None:
        self.config = raw_map(self.document.data.get("config"))
        self.searched: set[int] = set()

    def results(self) -> Iterator[Misplaced]:
        entries: list[tuple[tuple[str, ...], Any]] = []
        entries += ((("config", key), value) for key, value in self.config.items())
        for key, value in self.document.data.items():
            if key not in _PULUMI_KEYS:
                entries.append(((key,), value))
            elif key != "config":
                yield from self._nested((key,), value)
        previous = None
        for path, value in sorted(entries, key=lambda entry: self._line(entry[0])):
            if len(path) == 2 and path[1].startswith(CONFIG_PREFIX):
                previous = path[1]
            elif found := self._foreign(path, value, previous):
                yield found
                if found.finding.severity is Severity.ERROR:
                    continue
            yield from self._nested(path, value)

    def _foreign(self, path: tuple[str, ...], value: Any, previous: str | None) -> Misplaced | None:
        """Judges a key that is in the file's top level or in `config`, and is not rayfleet's."""
        namespace, _, name = path[-1].rpartition(":")
        section = meant_section(path[-1])
        if self._is_template(path, value) and (not section or self._has(section)):
            return None
        if section:
            return self._section(path, value, section)
        if namespace == _NAMESPACE:
            return self._finding(path, _DELETES, "Put it directly under `config:`.")
        if fix := self._fix_for_holder(path, value):
            return self._finding(path, _DELETES, fix)
        if self._only_holds_templates(path, value):
            return None
        if not namespace and (dedented := self._dedented(path, value, previous)):
            return dedented
        section = nearest(name, StackSpec.written_keys(), cutoff=0.65)
        if section and _fits((section,), value) and not (namespace and self._has(section)):
            return self._section(path, value, section)
        if path == ("config", section):
            fix = f"Did you mean '{CONFIG_PREFIX}{name}'? {_IF_OWN}{name}."
            return self._finding(path, f"{_IGNORED}.", fix, Severity.WARNING)
        return None

    def _fix_for_holder(self, path: tuple[str, ...], value: Any) -> str | None:
        """For a misspelt `config:`, or a `rayfleet:` map, with sections in it."""
        if not any(meant_section(key) or _fits((key,), item) for key, item in _items(value)):
            return None
        if _is_near(path[-1].rstrip(":"), _NAMESPACE):
            return f"Write each section as one key under `config:`, like `{CONFIG_PREFIX}ray:`."
        if len(path) == 1 and _is_near(path[0], "config"):
            return "Move its keys under `config:`." if self.config else "Did you mean 'config'?"
        return None

    def _only_holds_templates(self, path: tuple[str, ...], value: Any) -> bool:
        """As a `defaults:` map does. A `jobs:` whose jobs all have anchors is not one."""
        templates = [self._is_template((*path, key), item) for key, item in _items(value)]
        return any(templates) and all(templates) and path[-1] not in _section_keys()

    def _has(self, section: str) -> bool:
        return CONFIG_PREFIX + section in self.config

    def _section(self, path: FieldPath, value: Any, section: str) -> Misplaced:
        fix = _move(str(path[-1]), section, len(path) == 2)
        if self._has(section):
            fix += " That key is there already, so merge the two."
        found = self._finding(path, _DELETES, fix)
        is_whole = isinstance(value, dict) and not any(map(meant_section, value))
        return replace(found, section=section) if is_whole else found

    def _dedented(self, path: FieldPath, value: Any, previous: str | None) -> Misplaced | None:
        key = str(path[-1])
        if not (parent := self._parent_for(key, value, previous)):
            return None
        fix = f"Indent it under {CONFIG_PREFIX}{format_path(parent)}."
        if len(path) == 2:
            fix += f" {_IF_OWN}{key}."
        if _fits((*parent, key), value):
            return self._finding(path, _DELETES, fix)
        return self._finding(path, f"{_IGNORED}.", fix, Severity.WARNING)

    def _parent_for(self, key: str, value: Any, previous: str | None) -> FieldPath | None:
        """The map that would hold the key, of those that are still open where `previous` ends."""
        if previous is None:
            return None
        parents: list[FieldPath] = [(previous.removeprefix(CONFIG_PREFIX),)]
        written = self.config[previous]
        while raw_map(written):
            last = next(reversed(written))
            parents.append((*parents[-1], last))
            written = written[last]
        fitting = (parent for parent in parents if _fits((*parent, key), value))
        declaring = (p for p in reversed(parents) if as_model(type_at(p)) and type_at((*p, key)))
        return next(fitting, None) or next(declaring, None)

    def _nested(
        self, path: FieldPath, value: Any, in_template: bool = False
    ) -> Iterator[Misplaced]:
        """Sections at any depth. A free-form map, such as a chart's values, would swallow one."""
        if id(value) in self.searched or path == _INLINE_ENVIRONMENT:
            return
        self.searched.add(id(value))
        in_template = in_template or self._is_template(path, value)
        children = enumerate(value) if isinstance(value, list) else _items(value)
        for key, item in children:
            is_section = isinstance(key, str) and ":" in key and isinstance(item, dict | None)
            section = meant_section(str(key)) if is_section else None
            if section and not (in_template and self._has(section)):
                holder = format_path(path[1:] if path[0] == "config" else path)
                fix = f"It is inside {holder}. {_move(str(key), section, False)}"
                yield self._finding((*path, key), _DELETES, fix)
            elif isinstance(item, dict | list):
                yield from self._nested((*path, key), item, in_template)

    def _is_template(self, path: FieldPath, value: Any) -> bool:
        """Whether the value's anchor is defined here. An alias comes on a later line."""
        return id(value) in self.anchor_lines and self.anchor_lines[id(value)] >= self._line(path)

    def _line(self, path: FieldPath) -> int:
        return self.document.locate(path).line or 0

    def _finding(
        self, path: FieldPath, message: str, fix: str, severity: Severity = Severity.ERROR
    ) -> Misplaced:
        where = self.document.locate(path)
        return Misplaced(path, Finding(SPEC_RULE, severity, str(path[-1]), "", message, fix, where))


def _items(value: Any) -> Iterator[tuple[str, Any]]:
    return iter(raw_map(value).items())


def _move(key: str, section: str, in_config: bool) -> str:
    meant = CONFIG_PREFIX + section
    rename = "" if key == meant else f"Did you mean '{meant}'? "
    return (rename + ("" if in_config else "Put it directly under `config:`.")).rstrip()


def _fits(path: FieldPath, value: Any) -> bool:
    """Whether the value looks like the model, or the map of models, that belongs at `path`."""
    if not isinstance(value, dict):
        return False
    if path == (SECRETS_SECTION,):
        return False  # A reference to a secret that is gone is an error of its own.
    expected = type_at(path)
    if model := as_model(expected):
        known = sum(key in model.written_keys() for key in value)
        is_named_by_user = as_model(type_at(path[:-1])) is None
        return 2 * known > len(value) or not (value or is_named_by_user)
    is_map_of_models = get_origin(expected) is dict and as_model(item_type(expected))
    return bool(is_map_of_models) and any(_fits((*path, k), item) for k, item in value.items())


def _section_keys() -> set[str]:
    """The sections' names, and their own keys such as `jobs`."""
    models = [as_model(type_at((name,))) for name in StackSpec.written_keys()]
    keys = {key for model in (StackSpec, *models) if model for key in model.written_keys()}
    return keys - {"defaults"}  # The usual name for a map of anchors.
