"""The sandbox's errors, progress messages and log excerpts."""

import sys
from pathlib import Path

from rayfleet.errors import RayfleetError

_TAIL_BYTES = 8192
_TAIL_LINES = 6
_TAIL_WIDTH = 300


class SandboxError(RayfleetError):
    """The sandbox cannot start or be used, or one of its programs cannot be installed."""


class PortTakenError(SandboxError):
    """Another program took a port between its choice and its use."""


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def read_end(log: Path) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def quote_log(log: Path) -> str:
    lines = read_end(log).strip().splitlines()[-_TAIL_LINES:]
    return "\n".join([f"The end of {log}:", *(f"  {line[:_TAIL_WIDTH]}" for line in lines)])
