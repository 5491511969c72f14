"""The entry point. Exit status: 0 no errors, 1 errors found, 2 failed I/O or a wrong call."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module

from rayfleet.cli.gc import skip_cycle_collection
from rayfleet.cli.streams import exit_status

# Each is a module of this package with `configure(parser)` and `run(arguments) -> int`,
# imported only when it is called, so that one command does not pay for another's imports.
_COMMANDS = {
    "check": "check stack files and manifests",
    "render": "print the Kubernetes objects that a stack file makes",
    "plan": "print a stack's capacity, queue shares and monthly cost",
    "diff": "say what a change to a stack does, for a pull request",
    "submit": "run local code as a job in the team's queue, and follow its log",
    "jobs": "list a namespace's jobs",
    "why": "say why a workload waits or fails, and what would change that",
    "logs": "print a job's log, also after its cluster has gone",
    "open": "open a Ray dashboard, signed in",
    "cancel": "stop a job, and free what it holds",
    "import": "print a stack file that takes over objects as they run",
    "sandbox": "run a local control plane",
    "init": "start a project",
    "schema": "print the JSON Schema of stack files",
}
_LONG_RUNNING = {"submit", "logs", "open"}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        argv = sys.argv[1:]
        if argv[:1] != ["sandbox"]:
            if _LONG_RUNNING.isdisjoint(argv[:1]):
                skip_cycle_collection()
            # pydantic would read the entry points of every installed package.
            os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    return exit_status(partial(_run, argv))


def _run(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="rayfleet")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if list(argv[:1]) == [name]:
            command = import_module(f"rayfleet.cli.{name}")
            command.configure(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(argv)
    status: int = arguments.run(arguments)
    return status
