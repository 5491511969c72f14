"""Reads stack files from a file, a folder or a git revision, for `rayfleet diff`."""

import io
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rayfleet.errors import InputError
from rayfleet.load.folders import files_in
from rayfleet.load.text import MAX_BYTES, read_file, read_stream

_STACK_FILE = re.compile(r"Pulumi\.(.+)\.(?:ya?ml|json)")
_BLOB = re.compile(rb"([0-9a-f]{40,64}) blob (\d+)\n")


@dataclass(frozen=True)
class Folder:
    path: Path

    def label(self, path: str) -> str:
        return str(self.path / path)

    def read(self, path: str) -> str | None:
        file = self.path / path
        return read_file(file) if file.exists() else None

    def stack_files(self) -> list[str]:
        paths = (file.relative_to(self.path).as_posix() for file in files_in(self.path))
        return list(filter(is_stack_file, paths))


@dataclass(frozen=True)
class Revision:
    """Paths are relative to the working directory."""

    name: str
    tree: str

    def label(self, path: str) -> str:
        return f"{self.name}:{path}"

    def read(self, path: str) -> str | None:
        query = os.fsencode(f"{self.tree}:./{os.path.relpath(path)}\n")
        found = _BLOB.fullmatch(_git("cat-file", "--batch-check", "--follow-symlinks", given=query))
        if found is None:
            return None
        if int(found[2]) > MAX_BYTES:
            raise InputError(f"{self.label(path)}: larger than {MAX_BYTES >> 20} MiB. Split it.")
        content = _git("cat-file", "blob", found[1].decode())
        return read_stream(io.BytesIO(content), self.label(path))

    def stack_files(self) -> list[str]:
        listing = os.fsdecode(_git("ls-tree", "-r", "-z", "--name-only", self.tree))
        return [
            path
            for path in listing.split("\0")
            if is_stack_file(path) and not re.search(r"(^|/)\.", path)
        ]


@dataclass(frozen=True)
class Version:
    """One argument of `diff`. With no `path` it is a whole tree; with no `tree`, /dev/null."""

    tree: Folder | Revision | None
    path: str | None = None


def is_stack_file(path: str) -> bool:
    return bool(_STACK_FILE.fullmatch(PurePosixPath(path).name))


def stack_name(path: str) -> str:
    file = PurePosixPath(path)
    return match[1] if (match := _STACK_FILE.fullmatch(file.name)) else file.stem


def version_of(argument: str) -> Version:
    """If the argument names both a path and a git revision, the path wins."""
    if argument == os.devnull:
        return Version(None)
    if argument and os.path.isdir(argument):  # noqa: PTH112  Path raises on an overlong name.
        return Version(Folder(Path(argument)))
    if os.path.exists(argument):  # noqa: PTH110
        return Version(Folder(Path()), argument)
    name, _, path = argument.partition(":")
    tree = _tree_of(name)
    if tree is None:
        raise InputError(
            f"{argument}: neither a file nor a git revision that is known here. In a shallow "
            f"checkout, fetch the revision first. For a stack that is absent, give {os.devnull}."
        )
    if path and not path.startswith(("./", "../")):
        path = os.fsdecode(_git("rev-parse", "--show-cdup")).strip() + path
    return Version(Revision(name, tree), os.path.normpath(path) if path else None)


def _tree_of(name: str) -> str | None:
    if not name or name.startswith("-"):
        return None
    try:
        return _git("rev-parse", "--verify", "--quiet", f"{name}^{{tree}}").decode().strip()
    except _GitError as error:
        if error.is_about_the_input:
            return None
        raise


class _GitError(InputError):
    def __init__(self, complaint: str) -> None:
        super().__init__(f"git: {complaint}")
        self.is_about_the_input = not complaint or "not a git repository" in complaint


def _git(*arguments: str, given: bytes = b"") -> bytes:
    environment = {**os.environ, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"}
    try:
        result = subprocess.run(
            ["git", *arguments], input=given, capture_output=True, env=environment, check=False
        )
    except FileNotFoundError:
        raise InputError(
            "An argument is not a file, and git is not on PATH to read it as a revision. "
            "Correct the path, or install git."
        ) from None
    if result.returncode:
        raise _GitError(result.stderr.decode(errors="replace").strip())
    return result.stdout
