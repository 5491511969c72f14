"""The two sides of `rayfleet diff`: each a file, a folder or a git revision."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from rayfleet.errors import InputError
from rayfleet.load import git
from rayfleet.load.trees import Folder, Revision, start_in


@dataclass(frozen=True)
class Version:
    """With no `path`, a whole tree. With no `tree`, the absence of a stack."""

    tree: Folder | Revision | None
    path: str | None = None


def versions_of(old: str, new: str) -> tuple[Version, Version]:
    """A file or folder comes before a revision of the same name. A bare revision is read at the
    folder that the other side names, or else at the working directory."""
    on_disk = _on_disk(old), _on_disk(new)
    first, second = on_disk[0] or _in_git(old, on_disk[1]), on_disk[1] or _in_git(new, on_disk[0])
    return _aligned(first, second, ":" not in old), _aligned(second, first, ":" not in new)


def _on_disk(argument: str) -> Version | None:
    if argument == os.devnull:
        return Version(None)
    if argument and os.path.isdir(argument):  # noqa: PTH112  Path raises on an overlong name.
        return Version(Folder(Path(argument)))
    if os.path.exists(argument):  # noqa: PTH110
        return Version(Folder(Path(argument).parent), Path(argument).name)
    return None


def _in_git(argument: str, other: Version | None) -> Version:
    """The repository is the working directory's. Outside any, it is the other side's."""
    name, colon, path = argument.partition(":")
    top = git.work_tree_of(Path())
    if top is None and other and other.tree:
        top = git.work_tree_of(other.tree.root)
    top = top or Path.cwd()  # A bare repository has no checkout.
    tree = git.tree_of(top, name)
    if tree is None:
        raise InputError(
            f"{argument}: neither a file nor a git revision that is known here. In a shallow "
            f"checkout, fetch the revision first. For a stack that is absent, give {os.devnull}."
        )
    is_relative = not (colon and path) or path.partition("/")[0] in (os.curdir, os.pardir)
    named = Path(os.path.normpath((start_in(top) if is_relative else top) / path))
    revision = Revision(name, tree, top, named)
    if not path or path.endswith("/") or revision.is_folder(os.curdir) or named.is_dir():
        return Version(revision)
    return Version(replace(revision, root=named.parent), named.name)


def _aligned(side: Version, other: Version, is_bare: bool) -> Version:
    tree = side.tree
    if isinstance(tree, Revision) and is_bare and other.tree:
        return Version(replace(tree, root=_counterpart(tree, other)))
    if isinstance(tree, Folder) and isinstance(other.tree, Revision) and not side.path:
        # What git ignores is in no revision, and is not new for that.
        known = git.committable_files(tree.root) if git.work_tree_of(tree.root) else []
        return Version(replace(tree, only=frozenset(known) or None))
    return side


def _counterpart(revision: Revision, other: Version) -> Path:
    """The folder of `revision` that corresponds to the other side's."""
    assert other.tree
    root = other.tree.root
    if isinstance(other.tree, Revision):
        return root
    top = git.work_tree_of(root)
    same = revision.top / root.relative_to(top) if top else None
    if same and (other.path or replace(revision, root=same).stack_files()):
        return same
    # The folder may be a copy of the project, or of its folder of stacks.
    copied = set() if other.path else set(other.tree.stack_files())
    for original in (revision.root, revision.root / root.name):
        if copied.intersection(replace(revision, root=original).stack_files()):
            return original
    return same or revision.root
