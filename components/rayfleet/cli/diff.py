"""`rayfleet diff`: reports what a change to a stack does."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from rayfleet.cli.diff_sides import Reader
from rayfleet.cli.settings import LoadedSettings, load_settings
from rayfleet.cli.streams import set_output
from rayfleet.errors import InputError
from rayfleet.load.events import load_events
from rayfleet.load.revisions import versions_of
from rayfleet.load.stack_pairs import stack_pairs
from rayfleet.report.diff.compare import StackDiff, compare
from rayfleet.report.diff.formats.comment import COMMENT_LIMIT, as_markdown, file_stem
from rayfleet.report.diff.formats.data import as_json
from rayfleet.report.diff.formats.text import as_text
from rayfleet.report.diff.impact import Effect, Level
from rayfleet.report.diff.preview import preview_from

_SUFFIXES = {"text": "txt", "markdown": "md", "json": "json"}
_LEVELS = {str(level): level for level in Level if level > Level.SAFE}
_SMALLEST_LIMIT = 2000
_SIDE = "a stack file, REVISION:PATH, a git revision, a folder, or /dev/null for no stack"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", metavar="OLD", help=_SIDE)
    add("new", metavar="NEW", nargs="?", help="the same")
    add("--live", action="store_true", help="compare with the running cluster; OLD is optional")
    add("--context", action="append", default=[], metavar="CLUSTER=CONTEXT", help="for --live")
    add("--path", action="append", default=[], help="a stack file of the revisions or folders")
    add("--format", choices=_SUFFIXES, default="text")
    add("--events", metavar="FILE", help="the event log of a pulumi preview of the new stack")
    add("--fail-on", choices=_LEVELS, help="exit with 1 on an impact that is at least this severe")
    add("--production", action="store_true", help="run the production rules too")
    add("--config", type=Path, metavar="FILE", help="settings and waivers, as for a policy pack")
    add("--max-chars", type=int, default=COMMENT_LIMIT, metavar="N", help="of a stack's Markdown")
    add("--output-dir", type=Path, metavar="DIR", help="write a file for each stack there")


def run(arguments: argparse.Namespace) -> int:
    if arguments.max_chars < _SMALLEST_LIMIT:
        raise InputError(
            f"--max-chars leaves no room for warnings. Give {_SMALLEST_LIMIT} or more."
        )
    settings = load_settings(arguments.config) if arguments.config else LoadedSettings()
    if not (arguments.live or arguments.new):
        raise InputError("Give OLD and NEW, or --live and one stack file.")
    if arguments.live and arguments.events:
        raise InputError("--live and --events both stand for the cluster. Keep one.")
    if arguments.context and not arguments.live:
        raise InputError("--context names a live cluster. Add --live.")
    sides = (arguments.old, arguments.new) if arguments.new else (os.devnull, arguments.old)
    pairs = stack_pairs(*versions_of(*sides), arguments.path)
    if arguments.events and len(pairs) != 1:
        raise InputError("--events is the preview of one stack. Name it with one --path.")
    preview = preview_from(load_events(arguments.events)) if arguments.events else None
    reader = Reader(settings, production=arguments.production)
    diffs = []
    for pair in pairs:
        old, new = reader.sides(pair)
        if arguments.live:
            # Kubernetes' client is slow to import.
            from rayfleet.cli.diff_live import compare_with_live

            diff = compare_with_live(pair.name, old, new, arguments.context)
        else:
            diff = compare(pair.name, old, new, preview)
        if not (pair.only_if_affected and diff.is_empty):
            diffs.append(diff)
    if arguments.output_dir:
        _write_files(diffs, arguments)
    else:
        _print(diffs, arguments)
    for problem in reader.unreadable:
        print(problem, file=sys.stderr)
    return 2 if reader.unreadable else int(any(_fails(diff, arguments.fail_on) for diff in diffs))


def _fails(diff: StackDiff, threshold: str | None) -> bool:
    is_unknown = any(one.effect is Effect.UNKNOWN for one in diff.impacts)
    return diff.has_errors or bool(threshold and (is_unknown or diff.level >= _LEVELS[threshold]))


def _formatted(diffs: Sequence[StackDiff], arguments: argparse.Namespace) -> str:
    if arguments.format == "json":
        return as_json(diffs)
    if arguments.format == "markdown":
        reports = [as_markdown(diff, arguments.max_chars) for diff in diffs]
    else:
        reports = [as_text(diff) for diff in diffs]
    return "\n\n".join(reports) or "No stack file differs."


def _print(diffs: Sequence[StackDiff], arguments: argparse.Namespace) -> None:
    set_output(None if arguments.format == "text" else "utf-8")
    print(_formatted(diffs, arguments))


def _write_files(diffs: Sequence[StackDiff], arguments: argparse.Namespace) -> None:
    try:
        arguments.output_dir.mkdir(parents=True, exist_ok=True)
        for diff in diffs:
            path = arguments.output_dir / f"{file_stem(diff.name)}.{_SUFFIXES[arguments.format]}"
            path.write_text(_formatted([diff], arguments) + "\n", encoding="utf-8")
    except OSError as error:
        where = error.filename or arguments.output_dir
        raise InputError(f"{where}: {error.strerror}. Give another --output-dir.") from None
