"""Writes the stack file, and proves it by reading and rendering it as `rayfleet render` would."""

import textwrap
from collections.abc import Iterator, Sequence

from rayfleet.errors import InputError
from rayfleet.fieldpath import FieldPath
from rayfleet.graph.render import render_graph
from rayfleet.graph.stack import stack_graph
from rayfleet.importing.inputs import Found, Options, sorted_inputs
from rayfleet.importing.notes import Notes
from rayfleet.importing.patches import is_same
from rayfleet.importing.stack import Entry, ImportedStack
from rayfleet.load.documents import Document
from rayfleet.load.loaded import CONFIG_PREFIX, sections_of
from rayfleet.load.stack import stack_document
from rayfleet.render.bundle import Data
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.problems import SpecError
from rayfleet.spec.stack import parse_stack

_Failure = tuple[Entry, FieldPath, str]
"""An entry, the key in it that is at fault if one is, and why."""

_WIDTH = 100


def stack_file(documents: Sequence[Document], options: Options, notes: Notes) -> str:
    """`documents` are Kubernetes objects. Raises InputError."""
    stack = ImportedStack(sorted_inputs(documents, options.namespace, notes), options, notes)
    text = _text(stack)
    while failures := {id(one[0]): one for one in _failures(stack, text)}:
        for entry, refused, why in failures.values():
            if not stack.give_up(entry, refused, why):
                stack.entries.remove(entry)
                lost = f"{entry.found} ({why.rstrip('.')})"
                notes.add("Left out, since a stack file cannot hold them", lost, is_loss=True)
        text = _text(stack)
    for entry in (one for one in stack.entries if one.why_whole):
        whole = f"{entry.found} ({entry.why_whole.rstrip('.')})"
        notes.add("Kept whole under rayfleet:manifests, with no keys", whole)
    lines = (
        line
        for paragraph in notes.paragraphs()
        for line in textwrap.wrap(_printable(paragraph), _WIDTH - 2, break_on_hyphens=False)
    )
    return "".join(f"# {line}\n" for line in lines) + text


def _text(stack: ImportedStack) -> str:
    config: Data = {"pulumi:disable-default-providers": ["kubernetes", "aws"]}
    config |= {CONFIG_PREFIX + name: section for name, section in stack.sections().items()}
    return to_yaml({"config": config}, sort_keys=False, for_people=True)


def _failures(stack: ImportedStack, text: str) -> Iterator[_Failure]:
    try:
        bundle = render_graph(stack_graph(parse_stack(sections_of(stack_document(text, "import")))))
    except SpecError as error:
        placed = [
            (entry, problem.path[len(entry.path) :], problem.message)
            for problem in error.problems
            for entry in stack.entries
            if problem.path[: len(entry.path)] == entry.path
        ]
        if not placed:
            raise InputError(f"These objects make no valid stack. {error}") from None
        yield from placed
        return
    (cluster,) = bundle.clusters.values()
    found = (Found(manifest.body) for manifest in cluster.manifests)
    rendered = {(one.kind, str(one)): one.body for one in found}
    for entry in stack.entries:
        if not is_same(rendered.get((entry.found.kind, str(entry.found))), entry.found.body):
            yield entry, (), "Pulumi's config would change a value in it"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)
