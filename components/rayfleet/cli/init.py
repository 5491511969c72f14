"""`rayfleet init`: starts a project, or adds the policy packs to one."""

import argparse
import os
import re
import sys
from pathlib import Path

from rayfleet.checks.field import Field
from rayfleet.errors import InputError
from rayfleet.load.documents import parse_documents
from rayfleet.load.project import project_file
from rayfleet.load.text import read_file
from rayfleet.scaffold.project import (
    PROJECT_NAME,
    STACKS_FOLDER,
    VIRTUALENV,
    Files,
    policy_pack_files,
    project_files,
)
from rayfleet.scaffold.requirement import Requirement, installed_requirement, requirement_for

_NEXT = f"""
Put your own account, roles and addresses in {STACKS_FOLDER}/. Then, in the project's folder:
  python3 -m venv {VIRTUALENV} && {VIRTUALENV}/bin/pip install -r requirements.txt
  {VIRTUALENV}/bin/rayfleet check {STACKS_FOLDER}
  {VIRTUALENV}/bin/rayfleet plan {STACKS_FOLDER}/Pulumi.staging.yaml
  pulumi stack init staging && pulumi preview --policy-pack policy_packs/baseline"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=Path(), help="left out, the current one")
    add("--name", help="the Pulumi project's name; left out, the folder's")
    add(
        "--from",
        dest="source",
        metavar="SOURCE",
        help="the git URL or wheel from which the project installs rayfleet; left out, this copy's",
    )
    add("--only", choices=["policy-packs"], help="add just these, to a project of your own")


def run(arguments: argparse.Namespace) -> int:
    folder: Path = arguments.folder
    try:
        if arguments.only:
            _write(folder, policy_pack_files(_own_virtualenv(folder)))
        else:
            _start_project(folder, arguments.name, arguments.source)
    except OSError as error:
        fix = "Put that right and run it again: what is there is kept."
        raise InputError(f"{error.filename or folder}: {error.strerror}. {fix}") from None
    return 0


def _start_project(folder: Path, name: str | None, source: str | None) -> None:
    requirement = installed_requirement() if source is None else requirement_for(source)
    files = project_files(_project_name(folder, name), requirement)
    if existing := project_file(folder):
        _require_ours(existing)
        files[existing.name] = files.pop("Pulumi.yaml")
    kept = _write(folder, files)
    for note in _notes(requirement, kept):
        print(f"\n{note}")
    print(_NEXT)


def _project_name(folder: Path, given: str | None) -> str:
    if given is None:
        plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", folder.resolve().name).strip("_.-")[:100]
        return plain or "platform"
    if not PROJECT_NAME.fullmatch(given):
        raise InputError(
            f"{given!a} is not a project name. Use at most 100 letters, digits, '-', '_' and '.', "
            "starting with a letter or digit."
        )
    return given


def _require_ours(project: Path) -> None:
    documents = parse_documents(read_file(project), str(project))
    stacks = Field(documents[0].data if documents else None)["stackConfigDir"].text()
    if Path(stacks or "") != Path(STACKS_FOLDER):
        raise InputError(
            f"{project} is another Pulumi project, which would not read the new stack files. "
            "Name an empty folder, or add only the policy packs with --only policy-packs."
        )


def _own_virtualenv(folder: Path) -> str | None:
    """Relative where it is inside the project, so that the packs work in every checkout."""
    if sys.prefix == sys.base_prefix:
        return None
    own, root = Path(sys.prefix).resolve(), folder.resolve()
    return f"../../{own.relative_to(root)}" if own.is_relative_to(root) else str(own)


def _write(folder: Path, files: Files) -> list[str]:
    """Returns the paths that were there with other content."""
    kept = []
    for name, content in sorted(files.items()):
        path = folder / name
        if not os.path.lexists(path):
            _create(path, content)
            print(f"created  {name}")
        elif _holds(path, content):
            print(f"same     {name}")
        else:
            kept.append(name)
            print(f"kept     {name}")
    return kept


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _create(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # The next run would keep half a file.
        raise


def _notes(requirement: Requirement, kept: list[str]) -> list[str]:
    notes = []
    if "requirements.txt" in kept:
        notes.append(f"Your requirements.txt needs this line: {requirement.line}")
    if "__main__.py" in kept:
        notes.append("Your __main__.py needs to call rayfleet.deploy().")
    if requirement.is_local:
        notes.append(
            "rayfleet comes from a path on this machine. For CI and for others, put a git URL or "
            "a wheel in requirements.txt."
        )
    return notes
