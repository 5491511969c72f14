"""Tells whether an input of a command is a stack file, or a base that stack files extend."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rayfleet.errors import InputError
from rayfleet.load.documents import Document
from rayfleet.load.folders import files_in
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.misplaced import meant_section
from rayfleet.load.project import project_root
from rayfleet.load.stack import stack_document
from rayfleet.load.text import read_file
from rayfleet.load.trees import is_named_as_stack, is_stack_file
from rayfleet.spec.teams.defaults import raw_map


def stacks_in(documents: Sequence[Document], text: str, path: Path | None) -> list[Document]:
    """The stacks that a file stands for. `path` is None for standard input."""
    if not any(map(_is_stack_file, documents)):
        return []
    name = documents[0].file
    users = _stacks_that_extend(path) if path and not is_named_as_stack(name) else []
    return users or [stack_document(text, name)]


def _is_stack_file(document: Document) -> bool:
    """True also if `config:` or the prefix is misspelt, so that the mistake is reported."""
    data = document.data
    if not isinstance(data, dict) or "apiVersion" in data or {"name", "runtime"} <= data.keys():
        return False
    keys = [*data, *(key for value in data.values() for key in raw_map(value))]
    if any(key.startswith(CONFIG_PREFIX) for key in keys):
        return True
    if not is_named_as_stack(document.file):
        keys = list(raw_map(data.get("config")))
    return "rayfleet" in keys or any(map(meant_section, keys))


def _stacks_that_extend(base: Path) -> list[Document]:
    """Among the stack files of its project that can be read."""
    stacks = []
    for file in files_in(project_root(base.absolute().parent)):
        with suppress(InputError):
            if is_stack_file(file.name) and f"{CONFIG_PREFIX}extends" in (text := read_file(file)):
                stacks.append(stack_document(text, os.path.relpath(file)))
    return [s for s in stacks if os.path.realpath(base) in map(os.path.realpath, s.includes)]
