"""Reads the event log of a `pulumi preview`: one JSON object on each line."""

import json
import sys
from pathlib import Path
from typing import Any

from rayfleet.errors import InputError
from rayfleet.load.text import read_file, read_stream

_HOW = "Write them with `PULUMI_DEBUG_COMMANDS=true pulumi preview --event-log FILE`."


def load_events(name: str) -> list[dict[str, Any]]:
    """A last line that is cut short is left out: a preview that was killed leaves one."""
    text = read_stream(sys.stdin.buffer, name) if name == "-" else read_file(Path(name))
    lines = text.split("\n")
    events = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        event = _parsed(line)
        if isinstance(event, dict) and "sequence" in event:
            events.append(event)
        elif not (events and number == len(lines)):
            raise InputError(f"{name}:{number}: not an event of Pulumi's engine. {_HOW}")
    return events


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
