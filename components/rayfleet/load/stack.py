"""Validates a stack's config, and for a team's stack finds and merges the platform's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rayfleet.errors import InputError
from rayfleet.finding import Finding, FindingsError, Severity, in_reading_order
from rayfleet.load.documents import Document
from rayfleet.load.environments import with_missing_unchecked
from rayfleet.load.includes import completed, with_project_config
from rayfleet.load.loaded import CONFIG_PREFIX, LoadedStack, Tenant, sections_of, spec_findings
from rayfleet.load.project_files import ProjectFiles
from rayfleet.load.stack_file import read_config
from rayfleet.load.text import read_file
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.stack import parse_stack
from rayfleet.spec.teams.own_stack import Tenancy, on_platform, shared_sections, tenancy_of

PLATFORM_OUTPUT = "platform"
"""The stack output that holds a platform's shared sections, for checking its teams' stacks."""

Platforms = Callable[[str], Document | None]
"""Finds a platform's stack file, from the name that a team's stack gives."""


def load_stack(path: Path) -> LoadedStack:
    """Raises InputError when the file cannot be read, and FindingsError on spec errors."""
    return stack_from(stack_document(read_file(path), str(path)))


def stack_document(text: str, file: str, files: ProjectFiles | None = None) -> Document:
    """With all that it takes from other files. Without `files`, those are on disk beside `file`."""
    if (document := read_config(text, file)) is None:
        raise InputError(
            f"{file}: not a stack file. It needs a `config:` map with keys such as "
            f"`{CONFIG_PREFIX}clusters`."
        )
    files = files or ProjectFiles.beside(file)
    return completed(with_project_config(document, files), files)


def stack_from(document: Document, platforms: Platforms | None = None) -> LoadedStack:
    """Without `platforms`, a team's own stack looks for its platform's file beside its own."""
    errors = file_errors(document)
    if not document.is_incomplete:
        try:
            stack = _parsed(document, platforms or partial(platform_in, Path(document.file).parent))
        except SpecError as error:
            reported = {(one.object, one.path) for one in errors}
            found = with_missing_unchecked(document, error)
            errors += (one for one in found if (one.object, one.path) not in reported)
    if errors:
        raise FindingsError(in_reading_order(errors))
    return stack


def file_errors(document: Document) -> list[Finding]:
    return [finding for finding in document.findings if finding.severity is Severity.ERROR]


def saved_platform(folder: Path, stack: str) -> Document | None:
    """A copy of the platform's output, for a team that cannot read the platform's state."""
    path = folder / _saved_name(stack)
    return stack_document(read_file(path), str(path)) if path.is_file() else None


def platform_in(folder: Path, stack: str) -> Document | None:
    if saved := saved_platform(folder, stack):
        return saved
    path = folder / f"Pulumi.{stack.rpartition('/')[2]}.yaml"
    return stack_document(read_file(path), str(path)) if path.is_file() else None


def _saved_name(stack: str) -> str:
    return f"{PLATFORM_OUTPUT}.{stack.rpartition('/')[2]}.json"


def _parsed(document: Document, platforms: Platforms) -> LoadedStack:
    sections = sections_of(document)
    if (tenancy := tenancy_of(sections)) is None:
        return LoadedStack(parse_stack(sections), document)
    platform = _platform_of(tenancy, document, platforms(tenancy.stack))
    shared = shared_sections(sections_of(platform.document))
    problems: list[Problem] = []
    try:
        spec = parse_stack(on_platform(sections, tenancy, platform.spec, shared, problems))
    except SpecError as error:
        reported = {problem.path for problem in problems}
        problems += (problem for problem in error.problems if problem.path not in reported)
    if problems:
        raise SpecError(problems)
    return LoadedStack(spec, document, Tenant(tenancy, platform))


def _platform_of(tenancy: Tenancy, own: Document, found: Document | None) -> LoadedStack:
    name = tenancy.stack
    if found and (errors := file_errors(found)):
        raise FindingsError(errors)
    # A team's project may have a stack of the same name as the platform's.
    if found is None or "teams" not in sections_of(found):
        raise InputError(
            f"{own.file} is checked against the teams of stack {name}, and no file with them is "
            f"beside it. Save one there with `pulumi stack output {PLATFORM_OUTPUT} --stack {name}"
            f" > {_saved_name(name)}`, or give `rayfleet check` the platform's file with --stack."
        )
    try:
        return LoadedStack(parse_stack(sections_of(found)), found)
    except SpecError as error:
        raise FindingsError(spec_findings(found, error)) from None
