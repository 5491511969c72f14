"""The Kubernetes objects among YAML documents."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rayfleet.load.documents import Document

KUSTOMIZE_GROUP = "kustomize.config.k8s.io/"
NUMBER_KEYS = ("eplicas", "port", "Port", "cpu", "memory", "storage", "gpu", "gpus")
"""The endings of keys that hold a number."""

NAME_WORDS = ("_NAME", "NAMESPACE")
"""The endings of words in capitals that stand for a name."""

_MARKS = ("$", "{{", "<", "ENC[", "PLACEHOLDER_", "YOUR_", " __", *NAME_WORDS)
_CAPITALS = re.compile(r": [\"']?[A-Z][A-Z0-9_]{2}")


@dataclass(frozen=True)
class ManifestFile:
    name: str
    objects: list[Document]
    is_patch: bool = False
    """A kustomization names the file as a patch, so its objects may lack required fields."""
    scheduler_config: Document | None = None
    """The file's text, if the file is a Volcano scheduler configuration with no ConfigMap."""
    may_hold_placeholders: bool = False


def manifest_file(documents: Sequence[Document], text: str, *, is_patch: bool) -> ManifestFile:
    data = documents[0].data if len(documents) == 1 else None
    is_config = isinstance(data, dict) and {"actions", "tiers"} <= data.keys()
    config = Document(text, documents[0].file, documents[0].line) if is_config else None
    name = documents[0].file if documents else ""
    marked = any(mark in text for mark in _MARKS) or any(
        text.endswith(NUMBER_KEYS, 0, match.start()) for match in _CAPITALS.finditer(text)
    )
    return ManifestFile(name, list(objects_in(documents)), is_patch, config, marked)


def objects_in(documents: Iterable[Document]) -> Iterator[Document]:
    """Unpacks lists, and skips documents that are not objects, such as a chart's values."""
    for document in documents:
        data = document.data
        if isinstance(data, list):
            yield from objects_in(map(document.child, range(len(data))))
        elif _is_list(data):
            yield from objects_in([_items_of(document)])
        elif _is_object(data):
            yield document


def _is_list(data: Any) -> bool:
    return (
        isinstance(data, dict)
        and str(data.get("kind")).endswith("List")
        and isinstance(data.get("items", 0), list | None)
    )


def _items_of(document: Document) -> Document:
    """The API server leaves apiVersion and kind off the items of a typed list."""
    items = document.child("items")
    if kind := document.data["kind"].removesuffix("List"):
        for item in items.data or ():
            if isinstance(item, dict):
                item.setdefault("kind", kind)
                item.setdefault("apiVersion", document.data.get("apiVersion"))
    return items


def _is_object(data: Any) -> bool:
    """True also if only apiVersion or kind is missing, so that a rule can report that."""
    if not isinstance(data, dict) or str(data.get("apiVersion")).startswith(KUSTOMIZE_GROUP):
        return False
    identity = ("apiVersion" in data) + ("kind" in data)
    return identity == 2 or (identity == 1 and isinstance(data.get("metadata"), dict))
