"""What a container really runs, and the variables that it runs with."""

import re
import shlex
from collections.abc import Mapping
from itertools import pairwise, takewhile

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import items, known, name_of
from rayfleet.checks.model.shell import runs_script

UNKNOWN = "$"
"""Stands for a value that only the running container has."""

_VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)")
_COMMENT = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
_INDEXES = re.compile(r"\d{1,2}(, ?\d{1,2})*")


def argv_of(container: Field) -> list[str]:
    return [str(word.raw) for key in ("command", "args") for word in items(container[key])]


def shell_script(argv: list[str]) -> str | None:
    """What follows `sh -c`, with one command on each line. None if no shell is started."""
    for index, (before, option) in enumerate(pairwise(argv[:-1]), 2):
        if runs_script(before, option) or runs_script(argv[0], option):
            return _COMMENT.sub("", argv[index]).replace("\\\n", " ")
    return None


def as_script(argv: list[str]) -> str:
    script = shell_script(argv)
    return shlex.join(argv).replace("\n", " ") if script is None else script


def environment(container: Field) -> dict[str, str]:
    return {name_of(one): known(one["value"]) or UNKNOWN for one in items(container["env"])}


def line_after(launch: re.Match[str], env: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The rest of a script's line with its variables filled in, and the variables at that point."""
    assigned = re.findall(r"\b(\w+)=", launch.string[: launch.start()])
    now = {**env, **dict.fromkeys(assigned, UNKNOWN)}
    line = launch.string[launch.end() :].partition("\n")[0]
    return _VARIABLE.sub(lambda found: now.get(found[found.lastindex or 0], UNKNOWN), line), now


def visible_gpus(env: Mapping[str, str], gpus: int) -> int:
    """How many of a container's GPUs CUDA_VISIBLE_DEVICES leaves to it."""
    listed = env.get("CUDA_VISIBLE_DEVICES", "")
    if not _INDEXES.fullmatch(listed):
        return gpus
    # A container numbers its GPUs from 0, and CUDA stops at the first that is not there.
    return len([*takewhile(gpus.__gt__, map(int, listed.split(",")))])
