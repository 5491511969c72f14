"""Reads the files that a stack file names. None may lie outside its project.

`rayfleet diff` prints what they hold, and runs on pull requests from forks.
"""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rayfleet.errors import InputError, Location
from rayfleet.load.project import PROJECT_FILES
from rayfleet.load.trees import Folder, Tree

MAX_FILES = 1000


@dataclass
class ProjectFiles:
    tree: Tree
    stack: str
    """The stack file's path in `tree`."""
    _paths: dict[str, str] = field(default_factory=dict)
    """Of the files that have been read, by label."""

    @classmethod
    def beside(cls, file: str) -> "ProjectFiles":
        return cls(Folder(Path(file).parent), Path(file).name)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._paths)

    @cached_property
    def project_file(self) -> str | None:
        """The nearest Pulumi.yaml at or above the stack file, in the same repository."""
        start = (self.tree.root / self.stack).parent
        for folder in (start, *start.parents):
            for name in PROJECT_FILES:
                if self.tree.is_file(path := os.path.relpath(folder / name, self.tree.root)):
                    return path
            if folder == self.tree.top:
                break
        return None

    def read(self, path: str) -> tuple[str, str]:
        """The label and the text of a path that `find` gave."""
        label = self.tree.label(path)
        self._paths[label] = path
        if len(self._paths) > MAX_FILES:
            raise InputError(f"{label}: a stack can name {MAX_FILES:,} files. Join some of them.")
        return label, self.tree.read(path) or ""

    def path_of(self, name: object, where: Location) -> str:
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) < 256):
            raise InputError(f"{where}: expected the path of a file, from this file's folder.")
        start = Path(self._paths.get(where.file, self.stack)).parent
        return self._confined(os.path.normpath(start / name), name, where)

    def find(self, name: object, where: Location, suffixes: tuple[str, ...] = ()) -> list[str]:
        """The file that `name` gives as written at `where`. With `suffixes` it can be a folder."""
        path = self.path_of(name, where)
        if self.tree.is_file(path):
            return [path]
        if suffixes and (inside := self.tree.files_under(path, suffixes)):
            return [self._confined(os.path.normpath(Path(path, f)), f, where) for f in inside]
        wanted = "file, or folder with files to read," if suffixes else "file"
        raise InputError(
            f"{where}: there is no {wanted} at {self.tree.label(path)}. A path starts at the "
            "folder of the file that names it."
        )

    def _confined(self, path: str, name: str, where: Location) -> str:
        project = self.tree.resolved(os.path.dirname(self.project_file or self.stack))  # noqa: PTH120
        target = self.tree.resolved(path)
        if Path(name).is_absolute() or not target.is_relative_to(project) or ".git" in target.parts:
            edge = "folder of Pulumi.yaml" if self.project_file else "stack file's folder"
            raise InputError(
                f"{where}: {name} leads out of the project, which is the {edge}. Move the file "
                "there, and give a relative path."
            )
        return path
