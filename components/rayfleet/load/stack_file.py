"""Turns the text of a stack file into the config that Pulumi would pass to the program."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

from rayfleet.errors import InputError
from rayfleet.fieldpath import FieldPath, format_path
from rayfleet.finding import SPEC_RULE, Finding, Severity
from rayfleet.load.documents import Document, Lines, parse_documents
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.misplaced import Misplaced, misplaced_keys
from rayfleet.load.pulumi_yaml import EMPTY_KEY, Noted, PulumiBuilder
from rayfleet.load.scalars import PULUMI_KEYWORDS
from rayfleet.spec.field_types import as_model, type_at
from rayfleet.spec.teams.defaults import raw_map

_EMPTY_MAP = "Write {} for an empty one, or remove the key."


def read_config(text: str, file: str, *, engine_read_it: bool = False) -> Document | None:
    """A document of only `config`, with findings on how it is written. None if there is no config.

    With `engine_read_it`, nothing is reported that only older engines refuse.
    """
    document, anchor_lines = _only_document(text, file, engine_read_it)
    if document is None or not isinstance(document.data, dict):
        return None
    findings = [
        _finding(document, path, noted)
        for path, noted in _unwrap(document.data, (), set())
        if _matters(path, noted, engine_read_it)
    ]
    misplaced = misplaced_keys(document, anchor_lines)
    findings += (found.finding for found in misplaced)
    if document.data.get("environment") and not engine_read_it:
        document = replace(document, environment=document.locate(("environment",)))
    if not isinstance(document.data.get("config"), dict):
        if findings:
            raise InputError(f"{file}: not a stack file: it needs a `config:` map. {findings[0]}")
        return None
    return _restored(_as_passed(document, findings), document, misplaced)


def parse_value(text: str) -> Any:
    """Pulumi passes every config value as text, and a map or a list as JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _only_document(
    text: str, file: str, engine_read_it: bool
) -> tuple[Document | None, dict[int, int]]:
    if file.endswith(".json"):
        return next(iter(parse_documents(text, file, PULUMI_KEYWORDS)), None), {}
    builder = PulumiBuilder(text, file)
    documents = builder.documents()
    written = [document for document in documents if not isinstance(document.data, Noted)]
    if len(written) > 1:
        raise InputError(
            f"{file}:{written[1].line}: a stack file holds one YAML document, and Pulumi would "
            "ignore this one. Move its keys under the first `config:`."
        )
    if written and written[0] is not documents[0]:
        raise InputError(
            f"{file}:{written[0].line}: Pulumi reads only the first YAML document, and that is "
            "empty. Remove the `---` lines above this one."
        )
    if builder.version not in (None, (1, 1)) and not engine_read_it:
        raise InputError(f"{file}: Pulumi cannot read this %YAML version. Remove that line.")
    return next(iter(written), None), builder.anchor_lines


def _unwrap(data: Any, path: FieldPath, seen: set[Any]) -> Iterator[tuple[FieldPath, Noted]]:
    """Replaces each `Noted` by its value. One that aliases repeat is yielded only once."""
    if not isinstance(data, dict | list) or id(data) in seen:
        return
    seen.add(id(data))
    keys = list(data) if isinstance(data, dict) else range(len(data))
    # rayfleet's sections come first, so that a template's notes get the path where it is used.
    for key in sorted(keys, key=lambda key: not str(key).startswith(("config", CONFIG_PREFIX))):
        while isinstance(noted := data[key], Noted):
            data[key] = noted.value
            if noted not in seen:
                seen.add(noted)
                yield (*path, key), noted
        yield from _unwrap(data[key], (*path, key), seen)


def _matters(path: FieldPath, noted: Noted, engine_read_it: bool) -> bool:
    if path[0] != "config" or len(path) == 1:
        return False
    if noted.severity is Severity.ERROR:
        return not engine_read_it
    return len(path) > 2 and str(path[1]).startswith(CONFIG_PREFIX)


def _finding(document: Document, path: FieldPath, noted: Noted) -> Finding:
    key, inside, message, fix = str(path[1]), path[2:], noted.message, noted.fix
    model = as_model(type_at((key.removeprefix(CONFIG_PREFIX), *inside)))
    if model and message == EMPTY_KEY:
        message += " What it would turn on stays off."
        if not any(field.is_required() for field in model.model_fields.values()):
            fix = _EMPTY_MAP
    where = document.locate(path)
    return Finding(SPEC_RULE, noted.severity, key, format_path(inside), message, fix, where)


def _as_passed(document: Document, findings: list[Finding]) -> Document:
    """With each key in its short form, and each value as the program parses it."""
    written = document.child("config")
    config: dict[str, Any] = {}
    lines: Lines = {}
    for spelt, value in raw_map(written.data).items():
        key = spelt.replace(":config:", ":", 1) if spelt.count(":") == 2 else spelt
        if key.count(":") > 1:
            refusal = ("Pulumi refuses a key with two colons.", "Write it as NAMESPACE:NAME.")
        elif key in config:
            refusal = (f"Pulumi reads this as {key}, which is set twice.", "Keep one.")
        else:
            refusal = None
        if refusal and not any(finding.object == spelt for finding in findings):
            where = written.locate((spelt,))
            findings.append(Finding(SPEC_RULE, Severity.ERROR, spelt, "", *refusal, where))
        config[key] = parse_value(value or "null") if isinstance(value, str) else value
        if key.startswith(CONFIG_PREFIX) and isinstance(value, str) and value.lstrip()[:1] == "{":
            parse_documents(value, f"{written.locate((spelt,))}: {key}")  # For the input limits.
        lines[key] = (written.lines or {})[spelt]
    return replace(
        document,
        data={"config": config},
        lines={"config": (written.line or 0, lines)},
        findings=tuple(findings),
    )


def _restored(passed: Document, written: Document, misplaced: list[Misplaced]) -> Document:
    """Puts misplaced sections back, so that the file's other errors can be reported with them."""
    errors = [found for found in misplaced if found.finding.severity is Severity.ERROR]
    if not all(found.section for found in errors):
        return replace(passed, is_incomplete=True)
    lines = passed.child("config").lines or {}
    for found in errors:
        section = reduce(Document.child, found.path, written)
        key = f"{CONFIG_PREFIX}{found.section}"
        passed.data["config"].setdefault(key, section.data)
        lines.setdefault(key, (section.line or 0, section.lines))
    return passed
