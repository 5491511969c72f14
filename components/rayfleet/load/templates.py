"""Parses manifests that a templating step fills in, or that SOPS has encrypted."""

import re
from dataclasses import replace
from typing import Any

from rayfleet.errors import InputError
from rayfleet.load.documents import Document, parse_documents

_FILLED_IN = re.compile(r"\{\{.*?\}\}|\$\{[^\n{}]*\}")
_DIRECTIVE = re.compile(r"^[ \t]*(\{\{.*\}\}|\{%.*%\}|%\{.*\}|\$\{.*\})[ \t\r]*$", re.MULTILINE)
# Private-use characters, which are plain text to YAML.
_TOKEN = re.compile("\ue000([0-9]+)\ue001")


class TemplateError(InputError):
    """The file's structure, and not only its values, is left to a templating step."""


def parse_manifests(text: str, file: str, duplicates: list[str] | None = None) -> list[Document]:
    """An unquoted `{{x}}` is read as text. Raises InputError."""
    try:
        documents = parse_documents(text, file, duplicates=duplicates)
    except InputError:
        if not (_FILLED_IN.search(text) or _DIRECTIVE.search(text)):
            raise
        documents = _parse_template(text, file)
    return list(map(_without_sops, documents))


def _parse_template(text: str, file: str) -> list[Document]:
    originals: list[str] = []

    def token(match: re.Match[str]) -> str:
        originals.append(match[0])
        return f"\ue000{len(originals) - 1}\ue001"

    def restored(data: Any) -> Any:
        if isinstance(data, str):
            return _TOKEN.sub(lambda match: originals[int(match[1]) % len(originals)], data)
        if isinstance(data, dict):
            return {restored(key): restored(value) for key, value in data.items()}
        return list(map(restored, data)) if isinstance(data, list) else data

    try:
        documents = parse_documents(_FILLED_IN.sub(token, text), file)
    except InputError:
        if not (directive := _DIRECTIVE.search(text)):
            raise
        line = text.count("\n", 0, directive.start()) + 1
        raise TemplateError(
            f"{file}:{line}: a template, whose lines are not all YAML. Render it, and give "
            "rayfleet the result, with - as the path."
        ) from None
    return [replace(document, data=restored(document.data)) for document in documents]


def _without_sops(document: Document) -> Document:
    """Decryption removes SOPS's own key."""
    sops = document.data.get("sops") if isinstance(document.data, dict) else None
    if isinstance(sops, dict) and sops.keys() & {"mac", "version", "lastmodified"}:
        return replace(document, data={k: v for k, v in document.data.items() if k != "sops"})
    return document
