"""The entry point. Exit status: 0 no errors, 1 errors found, 2 unreadable input or a wrong call."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from rayfleet.cli.gc import skip_cycle_collection
from rayfleet.errors import InputError, RayfleetError

# Each is a module of this package with `configure(parser)` and `run(arguments) -> int`,
# imported only when it is called, so that one command does not pay for another's imports.
_COMMANDS = {
    "check": "check stack files and manifests",
    "render": "print the Kubernetes objects that a stack file makes",
    "plan": "print a stack's capacity, queue shares and monthly cost",
    "diff": "say what a change to a stack does, for a pull request",
    "sandbox": "run a local control plane",
    "init": "start a project",
    "schema": "print the JSON Schema of stack files",
}
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        argv = sys.argv[1:]
        if argv[:1] != ["sandbox"]:
            skip_cycle_collection()
            # pydantic would read the entry points of every installed package.
            os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    parser = argparse.ArgumentParser(prog="rayfleet")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if list(argv[:1]) == [name]:
            command = import_module(f"rayfleet.cli.{name}")
            command.configure(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except RayfleetError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    return status
