"""`rayfleet jobs`: lists a namespace's jobs, and those on its standing clusters."""

import argparse
import json
from datetime import UTC, datetime

from rayfleet.cli.connection import add_cluster_options, cluster_session, say
from rayfleet.jobs.listing import Row, job_rows

_HEADINGS = ("NAME", "STATE", "GPUS", "QUEUE", "CLUSTER", "USER", "AGE", "COMMAND")
_LONGEST_COMMAND = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text")
    add_cluster_options(parser)


def run(arguments: argparse.Namespace) -> int:
    with cluster_session(arguments) as session:
        rows = job_rows(session, say)
    if arguments.format == "json":
        print(json.dumps({"jobs": list(map(vars, rows))}, default=datetime.isoformat, indent=2))
    elif not rows:
        say(f"Namespace {session.namespace} has no jobs.")
    else:
        lines = [_HEADINGS, *map(_cells, rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())
    return 0


def _cells(row: Row) -> tuple[str, ...]:
    command = row.command
    if len(command) > _LONGEST_COMMAND:
        command = command[: _LONGEST_COMMAND - 3] + "..."
    # The last part of an IAM session's or a ServiceAccount's name tells who it is.
    user = (row.user or "").replace(":", "/").rpartition("/")[2]
    cells = (row.name, row.state, f"{row.gpus:g}", row.queue, row.cluster, user, _age(row), command)
    # Others wrote these, and a terminal would act on control characters.
    return tuple("".join(c if c.isprintable() else " " for c in cell or "-") for cell in cells)


def _age(row: Row) -> str:
    seconds = max(int((datetime.now(UTC) - row.created).total_seconds()), 0)
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // n}{unit}" for unit, n in units if seconds >= 2 * n), f"{seconds}s")
