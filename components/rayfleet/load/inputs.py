"""Files, folders and standard input, sorted into stack files and Kubernetes objects."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rayfleet.errors import InputError, Location
from rayfleet.finding import DUPLICATE_KEY, NOT_RENDERED, UNREADABLE, Finding, Severity
from rayfleet.load.documents import Document
from rayfleet.load.folders import files_in
from rayfleet.load.manifests import ManifestFile, manifest_file
from rayfleet.load.repository.kustomize import KUSTOMIZATIONS, is_patch
from rayfleet.load.templates import TemplateError, parse_manifests
from rayfleet.load.text import read_file, read_stream
from rayfleet.load.trees import is_named_as_stack

STANDARD_INPUT = "-"

# A file found in a folder is parsed only if it matches. Others need not even be valid YAML.
_RELEVANT = re.compile(r"apiVersion|\bkind\"?:|\btiers:|:clusters\b|rayfleet:")


@dataclass
class Inputs:
    stacks: list[Document] = field(default_factory=list)
    manifests: list[ManifestFile] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files named on the command line that are neither a stack file nor manifests."""
    findings: list[Finding] = field(default_factory=list)
    """On the files of folders that could not be read as they are."""


def read_inputs(
    paths: Sequence[str], exclude: Sequence[str] = (), verb: str = "check", *, lenient: bool = False
) -> Inputs:
    """Raises one InputError for all the files that cannot be read. With `lenient`, only for those
    that are named: one that is found in a folder gets a finding."""
    inputs = Inputs()
    refusals = []
    for path, named in _distinct_files(paths, exclude):
        duplicates: list[str] | None = [] if lenient and not named else None
        try:
            _read_into(inputs, path, named, duplicates)
        except InputError as error:
            if duplicates is None:
                refusals.append(str(error))
            else:
                inputs.findings.append(unreadable(str(path), error))
        else:
            inputs.findings += (
                _finding(DUPLICATE_KEY, Severity.WARNING, str(path), text)
                for text in duplicates or ()
            )
    _drop_included(inputs)
    if refusals:
        raise InputError("\n".join(dict.fromkeys(refusals)))
    if inputs.skipped and not (inputs.stacks or inputs.manifests):
        raise InputError(
            f"{', '.join(inputs.skipped)}: nothing to {verb}. A Kubernetes object has `apiVersion` "
            "and `kind`; a stack file has keys such as `rayfleet:clusters` under `config:`."
        )
    return inputs


def unreadable(file: str, error: InputError) -> Finding:
    if isinstance(error, TemplateError):
        return _finding(NOT_RENDERED, Severity.UNCHECKED, file, str(error))
    return _finding(UNREADABLE, Severity.ERROR, file, str(error))


def _finding(rule: str, severity: Severity, file: str, refusal: str) -> Finding:
    """A refusal starts with its place, which may be in a file that `file` names."""
    place = re.match(rf"{re.escape(file)}(?::(\d+))?: ", refusal)
    line = int(place[1]) if place and place[1] else None
    message = refusal[place.end() :] if place else refusal
    message = message[0].upper() + message[1:] if place else message
    return Finding(rule, severity, Path(file).name, "", message, "", Location(file, line))


def _drop_included(inputs: Inputs) -> None:
    """A file of objects is judged as part of the stacks that name it."""
    included = {os.path.realpath(file) for stack in inputs.stacks for file in stack.includes}
    inputs.manifests = [
        file
        for file in inputs.manifests
        if not (included and os.path.realpath(file.name) in included)
    ]


def _distinct_files(
    paths: Sequence[str], exclude: Sequence[str]
) -> Iterator[tuple[Path | None, bool]]:
    """Each file (None is standard input), and whether it was named rather than found."""
    seen = set()
    for given in paths:
        path = None if given == STANDARD_INPUT else Path(given)
        found = list(files_in(path, exclude)) if path and path.is_dir() else None
        for file in [path] if found is None else found:
            if (identity := file and file.absolute()) not in seen:
                seen.add(identity)
                yield file, found is None


def _read_into(
    inputs: Inputs, path: Path | None, named: bool, duplicates: list[str] | None
) -> None:
    if path and path.name in KUSTOMIZATIONS and not named:
        return
    name = str(path or "<stdin>")
    text = read_file(path) if path else read_stream(sys.stdin.buffer, name)
    if not (
        named or _RELEVANT.search(text) or (is_named_as_stack(name) and "rayfl" in text.lower())
    ):
        return
    documents = parse_manifests(text, name, duplicates)
    if any(map(_may_be_stack_file, documents)):
        # The models of a stack file are slow to import.
        from rayfleet.load.stack_inputs import stacks_in

        if found := stacks_in(documents, text, path):
            known = {os.path.realpath(stack.file) for stack in inputs.stacks}
            inputs.stacks += (one for one in found if os.path.realpath(one.file) not in known)
            return
    file = manifest_file(documents, text, is_patch=bool(path and is_patch(path)))
    if file.objects or file.scheduler_config:
        inputs.manifests.append(file)
    elif named and (any(map(_is_foreign, documents)) or is_named_as_stack(name)):
        inputs.skipped.append(name)


def _is_foreign(document: Document) -> bool:
    """False for an empty List, which `kubectl get` prints when it finds nothing."""
    return not (isinstance(document.data, dict) and "items" in document.data)


def _may_be_stack_file(document: Document) -> bool:
    return isinstance(document.data, dict) and "apiVersion" not in document.data
