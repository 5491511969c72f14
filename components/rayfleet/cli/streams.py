"""Runs a command so that no failure of its input or output ends in a traceback."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from rayfleet.errors import InputError, RayfleetError

_INTERRUPTED = 130
_BROKEN_PIPE = 141


def exit_status(command: Callable[[], int]) -> int:
    """The command's own, or else that of its failure, which is reported on standard error."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller has closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    set_output()
    try:
        try:
            return command()
        finally:
            sys.stdout.flush()
    except RayfleetError as error:
        _report(str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _BROKEN_PIPE
    except OSError as error:
        where = error.filename or "Input or output failed"
        _report(f"{where}: {error.strerror or error}. Any output is incomplete.")
        return 2
    finally:
        _drop_unwritten(sys.stdout)
        _drop_unwritten(sys.stderr)


def set_output(encoding: str | None = None, errors: str = "backslashreplace") -> None:
    """Text for people keeps the locale's encoding. Data for other programs names its own."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, errors=errors)


def _report(message: str) -> None:
    with suppress(OSError):
        print(message, file=sys.stderr)


def _drop_unwritten(stream: TextIO) -> None:
    """Python would try it again at exit, complain, and change the exit status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
