"""Where a project's files are read from: a folder on disk, or one in a git revision."""

import io
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from rayfleet.errors import InputError
from rayfleet.load import git
from rayfleet.load.folders import SUFFIXES, files_in
from rayfleet.load.text import MAX_BYTES, read_file, read_stream

_STACK_FILE = re.compile(r"Pulumi\.(.+)\.(?:ya?ml|json)")


@dataclass(frozen=True)
class Folder:
    path: Path
    only: frozenset[str] | None = None
    """If given, no other file is listed."""
    shown_as: Path | None = None
    """What labels start with, if not `path`."""

    @cached_property
    def root(self) -> Path:
        return self.path.resolve()

    @cached_property
    def top(self) -> Path | None:
        """The top folder of the checkout that holds it."""
        return next((f for f in (self.root, *self.root.parents) if (f / ".git").exists()), None)

    def label(self, path: str) -> str:
        return os.path.normpath((self.shown_as or self.path) / path)

    def resolved(self, path: str) -> Path:
        return Path(os.path.realpath(self.root / path))

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.path / path)  # noqa: PTH113  Path raises on an overlong name.

    def read(self, path: str) -> str | None:
        file = self.path / path
        if not file.exists():
            return None
        target = self.resolved(path)
        # A pull request can hold a link to any file of the machine that reviews it.
        if self.top and (not target.is_relative_to(self.top) or ".git" in target.parts):
            raise InputError(
                f"{self.label(path)}: a link that leads out of the repository. Put the file itself "
                "there."
            )
        return read_file(file)

    def files_under(self, path: str, suffixes: tuple[str, ...] = SUFFIXES) -> list[str]:
        """Those at any depth that are not hidden, from that folder."""
        folder = self.path / path
        found = files_in(folder, suffixes=suffixes) if folder.is_dir() else ()
        return sorted(file.relative_to(folder).as_posix() for file in found)

    def stack_files(self) -> list[str]:
        paths = self.files_under(os.curdir)
        return [p for p in paths if is_stack_file(p) and (self.only is None or p in self.only)]


@dataclass(frozen=True)
class Revision:
    """One folder of a git revision."""

    name: str
    tree: str
    top: Path
    """The checkout's top folder."""
    root: Path
    """The folder, as an absolute path in the checkout. It need not exist today."""

    def label(self, path: str) -> str:
        return f"{self.name}:{os.path.relpath(self.root / path, start_in(self.top))}"

    def read(self, path: str) -> str | None:
        found = self._object(path, "blob")
        if found is None:
            return None
        if found[1] > MAX_BYTES:
            raise InputError(f"{self.label(path)}: larger than {MAX_BYTES >> 20} MiB. Split it.")
        content = git.git(self.top, "cat-file", "blob", found[0])
        return read_stream(io.BytesIO(content), self.label(path))

    def resolved(self, path: str) -> Path:
        """git follows no link out of the revision."""
        return Path(os.path.normpath(self.root / path))

    def is_file(self, path: str) -> bool:
        return self._object(path, "blob") is not None

    def files_under(self, path: str, suffixes: tuple[str, ...] = SUFFIXES) -> list[str]:
        found = self._object(path, "tree")
        paths = git.files_of_tree(self.top, found[0]) if found else []
        return sorted(p for p in paths if p.lower().endswith(suffixes) and "/." not in f"/{p}")

    def stack_files(self) -> list[str]:
        return list(filter(is_stack_file, self.files_under(os.curdir)))

    def is_folder(self, path: str) -> bool:
        return self._object(path, "tree") is not None

    def _object(self, path: str, wanted: str) -> tuple[str, int] | None:
        inside = os.path.relpath(self.root / path, self.top)
        if Path(inside).parts[:1] == (os.pardir,):
            return None
        found = git.object_at(self.top, self.tree, inside)
        return (found[0], found[2]) if found and found[1] == wanted else None


Tree = Folder | Revision


def is_stack_file(path: str) -> bool:
    return bool(_STACK_FILE.fullmatch(PurePosixPath(path).name))


def stack_name(path: str) -> str:
    file = PurePosixPath(path)
    return match[1] if (match := _STACK_FILE.fullmatch(file.name)) else file.stem


def start_in(top: Path) -> Path:
    return Path.cwd() if Path.cwd().is_relative_to(top) else top


def is_named_as_stack(file: str) -> bool:
    return Path(file).name.startswith("Pulumi.")
