"""The options of `rayfleet submit`, and the request that they make."""

import argparse
import os
import re
import secrets
from dataclasses import fields
from pathlib import Path

from rayfleet.cli.connection import add_cluster_options, say
from rayfleet.errors import InputError
from rayfleet.jobs.folder import MOST_BYTES, Folder, in_units, read_folder
from rayfleet.load.text import read_file
from rayfleet.render.objects import present
from rayfleet.render.submit.request import Request, Shape

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
# Linux takes 128 KiB in one variable, where the command stands as JSON.
_MOST_COMMAND_BYTES = 16 * 2**10
_LOCAL_REQUIREMENT = re.compile(
    r"(?!.*\$\{RAY_RUNTIME_ENV)(-[rc]|--requirement|--constraint|((-e|--editable)[ =]*)?\.)(?!.*://)"
)
_OF_OWN_CLUSTER = ("deadline", "start_timeout", "upload_timeout", "keep")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "rayfleet submit [-n NAMESPACE] [--gpus N] [--dir DIR] [options] -- COMMAND..."
    parser.allow_abbrev = False
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="COMMAND", help="arrives as typed"
    )
    add_cluster_options(parser)

    add = parser.add_argument_group("the job").add_argument
    add("--dir", type=_path, help=f"the folder that it runs in, of at most {in_units(MOST_BYTES)}")
    add("--name", help="left out, one is made from the command")
    add("-e", "--env", action="append", metavar="NAME[=VALUE]", help="left out, the value is yours")
    add("--pip", action="append", metavar="REQUIREMENT", help="a package to install first")
    add("-r", "--requirements", type=_path, metavar="FILE", help="a file of such packages")
    add("-d", "--detach", action="store_true", help="print its name, and do not follow it")
    add("--dry-run", action="store_true", help="check the fit and print the RayJob")
    add("--no-check", action="store_true", help="submit it even if it is found not to fit")

    add = parser.add_argument_group("its cluster").add_argument
    add("--gpus", type=_count, metavar="N", help="in total")
    add("--nodes", type=_positive, metavar="N", help="left out, as few as hold the GPUs")
    add("--pool", help="left out, the one that holds the GPUs on the fewest nodes")
    add("--cpus", metavar="N", help="of each pod; left out, its GPUs' share of the node")
    add("--memory", metavar="SIZE", help="likewise, as in 40Gi")
    add("--efa", action="store_true", default=None, help="give each pod its share of EFA devices")
    add("--queue", help="left out, the team's first")
    add("--priority-class", metavar="NAME")
    add("--store", action="append", dest="stores", help="left out, all of the team's")
    add("--image", help="with Ray in it; left out, the platform's default or Ray's own")
    add("--ray-version", metavar="X.Y.Z")
    add("--python", metavar="3.Y")
    add = parser.add_argument_group("or instead").add_mutually_exclusive_group().add_argument
    add("--like", metavar="JOB", help="a copy of a job of the stack, with its cluster's settings")
    add("--on", metavar="CLUSTER", help="a standing cluster; --gpus and --cpus are the command's")

    add = parser.add_argument_group("times, as in 90s, 30m, 12h or 3d").add_argument
    add("--deadline", type=_duration, metavar="TIME", help="it fails after this, waiting included")
    add("--start-timeout", type=_duration, metavar="TIME", help="for its cluster to start (1d)")
    add("--upload-timeout", type=_duration, metavar="TIME", help="for a large folder (10m)")
    add("--keep", type=_time, metavar="TIME", help="its log, after it ends (3d); 0 keeps nothing")


def shape_from(arguments: argparse.Namespace) -> Shape:
    keys = [field.name for field in fields(Shape)]
    if arguments.like:
        _refuse(arguments, keys, "--like copies the job's cluster as it is")
    if arguments.on:
        others = [*(key for key in keys if key not in ("gpus", "cpus")), *_OF_OWN_CLUSTER]
        _refuse(arguments, others, "--on uses a cluster that is there")
    return Shape(**{key: getattr(arguments, key) for key in keys})


def request_from(arguments: argparse.Namespace) -> tuple[Request, Folder | None]:
    command = arguments.words[arguments.words[:1] == ["--"] :]
    if not any(command[:1]) and (command or not arguments.like):
        raise InputError("No command. Give it after --, as in: --dir . -- python train.py")
    variables = dict(map(_variable, arguments.env or ()))
    try:
        "".join([*command, *variables.values()]).encode()
    except UnicodeEncodeError:
        raise InputError("The command or a variable is no UTF-8, which Ray needs.") from None
    if len(" ".join(command).encode()) > _MOST_COMMAND_BYTES:
        raise InputError(f"The command is above {in_units(_MOST_COMMAND_BYTES)}. Use a script.")
    name = _name(arguments.name, arguments.like, command)
    folder = read_folder(arguments.dir) if arguments.dir else None
    _note_missing_files(command, folder)
    times = present(
        deadline_seconds=arguments.deadline,
        start_seconds=arguments.start_timeout,
        upload_seconds=arguments.upload_timeout,
        keep_seconds=arguments.keep,
    )
    pip = [*_requirements(arguments.requirements), *(arguments.pip or ())]
    package = folder.package() if folder else None
    return Request(name, command, package, pip, variables, **times), folder


def _refuse(arguments: argparse.Namespace, keys: list[str], reason: str) -> None:
    given = [key for key in keys if getattr(arguments, key) is not None]
    if given:
        flags = ", ".join("--" + key.replace("stores", "store").replace("_", "-") for key in given)
        raise InputError(f"{reason}, so it takes no {flags}.")


def _name(given: str | None, like: str | None, command: list[str]) -> str:
    if given is None:
        words = [like] if like else [word for word in command if word.endswith((".py", ".sh"))]
        stem = re.sub("[^a-z0-9]+", "-", Path(words[0]).stem.lower()) if words else ""
        return f"{stem.lstrip('-0123456789')[:30].rstrip('-') or 'job'}-{secrets.token_hex(3)}"
    if not re.fullmatch("[a-z]([a-z0-9-]{0,45}[a-z0-9])?", given):
        raise InputError(
            f"--name: KubeRay refuses '{given}'. Use at most 47 lower-case letters, digits and "
            "'-', from a letter to a letter or digit."
        )
    return given


def _variable(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        # It is not quoted, since it may be a secret that lacks its name.
        raise InputError("--env takes NAME or NAME=VALUE, with letters, digits and _ in NAME.")
    if not has_value and name not in os.environ:
        raise InputError(f"--env: {name} is not set here. Export it, or write {name}=VALUE.")
    return name, value if has_value else os.environ[name]


def _requirements(file: Path | None) -> list[str]:
    text = read_file(file) if file else ""
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    wanted = list(filter(None, lines))
    if local := next(filter(_LOCAL_REQUIREMENT.match, wanted), None):
        raise InputError(
            f"{file}: '{local}' names a file of this machine, which pip on the nodes will not "
            "find. List the packages themselves. Code in --dir needs no installing."
        )
    return wanted


def _note_missing_files(command: list[str], folder: Folder | None) -> None:
    """A job may wait for hours, only to find its script missing."""
    if len(command) == 1 and " " in command[0]:
        say(
            "warning: the command is one word with spaces. Drop its quotes, or put sh -c before it."
        )
    for word in (word for word in command if word.endswith((".py", ".sh")) and word[0] != "/"):
        places = [word, *([str(folder.path / word)] if folder else [])]
        is_sent = folder and os.path.normpath(word) in folder.sizes
        if not is_sent and any(map(os.path.isfile, places)):
            cause = "it is ignored, or outside --dir" if folder else "there is no --dir"
            say(f"warning: {word} is not uploaded: {cause}.")


def _path(text: str) -> Path:
    """An empty one, as from a variable that is not set, would be the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("it is empty")
    return Path(text).expanduser()


def _count(text: str, least: int = 0) -> int:
    if not re.fullmatch("[0-9]{1,6}", text) or int(text) < least:
        raise argparse.ArgumentTypeError(f"'{text}' is no whole number from {least} to 999999")
    return int(text)


def _positive(text: str) -> int:
    return _count(text, 1)


def _time(text: str) -> int:
    found = re.fullmatch("([0-9]{1,9})([smhd]?)", text)
    if not found or (seconds := int(found[1]) * _SECONDS[found[2]]) >= 2**31:
        raise argparse.ArgumentTypeError(f"'{text}' is no time such as 90s, 30m, 12h or 3d")
    return seconds


def _duration(text: str) -> int:
    if not (seconds := _time(text)):
        raise argparse.ArgumentTypeError("it must be above 0")
    return seconds
