"""Findings on a stack file with an ESC `environment:`, which only Pulumi can read."""

from dataclasses import replace
from typing import Any

from rayfleet.finding import SPEC_RULE, Finding, Severity
from rayfleet.load.documents import Document
from rayfleet.load.loaded import CONFIG_PREFIX, sections_of, spec_findings
from rayfleet.spec.problems import UNKNOWN_KEY, Problem, SpecError

_FIX = "`pulumi preview` checks the stack with the environment's values."


def unread_environment(document: Document) -> list[Finding]:
    message = "What the ESC environment adds to this stack cannot be read from its files."
    where = document.environment
    found = Finding(SPEC_RULE, Severity.UNCHECKED, "environment", "", message, _FIX, where)
    return [found] if where else []


def with_missing_unchecked(document: Document, error: SpecError) -> list[Finding]:
    """The spec's findings. Pulumi merges an environment in at any depth, so it may hold whatever
    the file lacks; a value that the file has wins, so an error in one stands."""
    if not document.environment:
        return spec_findings(document, error)
    missing = SpecError(
        replace(one, message=f"{one.message} The ESC environment may have it.", fix=_FIX)
        for one in error.problems
        if _may_be_supplied(one, document)
    )
    wrong = SpecError(p for p in error.problems if not _may_be_supplied(p, document))
    unchecked = [replace(f, severity=Severity.UNCHECKED) for f in spec_findings(document, missing)]
    return [*spec_findings(document, wrong), *unchecked]


def _may_be_supplied(problem: Problem, document: Document) -> bool:
    """True of a key that is absent, a map that lacks one, and a reference to another section."""
    written: Any = sections_of(document)
    for step in problem.path:
        if not isinstance(written, dict):
            break  # No list is merged.
        if step not in written:
            return True
        written = written[step]
    if problem.message.startswith((UNKNOWN_KEY, "Expected")):
        return False
    return isinstance(written, dict) or CONFIG_PREFIX in problem.fix
