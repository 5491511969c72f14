"""The few questions that `rayfleet diff` asks git."""

import os
import re
import subprocess
from pathlib import Path

from rayfleet.errors import InputError

_OBJECT = re.compile(rb"([0-9a-f]{40,64}) (\w+) (\d+)\n")
_NO_WORK_TREE = ("not a git repository", "must be run in a work tree")


class GitError(InputError):
    def __init__(self, complaint: str) -> None:
        super().__init__(f"git: {complaint}")
        self.complaint = complaint


def work_tree_of(folder: Path) -> Path | None:
    """The top folder of the checkout that holds `folder`."""
    try:
        return Path(os.fsdecode(git(folder, "rev-parse", "--show-toplevel")).removesuffix("\n"))
    except GitError as error:
        if any(words in error.complaint for words in _NO_WORK_TREE):
            return None
        raise


def tree_of(repository: Path, revision: str) -> str | None:
    if not revision or revision.startswith("-"):
        return None
    try:
        found = git(repository, "rev-parse", "--verify", "--quiet", f"{revision}^{{tree}}")
    except GitError as error:
        if not error.complaint or _NO_WORK_TREE[0] in error.complaint:
            return None
        raise
    return found.decode().strip()


def object_at(repository: Path, tree: str, path: str) -> tuple[str, str, int] | None:
    """The id, type and size of what `tree` holds at `path`, which starts at its top."""
    query = os.fsencode(f"{tree}:{'' if path == os.curdir else path}\n")
    answer = git(repository, "cat-file", "--batch-check", "--follow-symlinks", given=query)
    found = _OBJECT.fullmatch(answer)
    return (found[1].decode(), found[2].decode(), int(found[3])) if found else None


def files_of_tree(repository: Path, tree: str) -> list[str]:
    return _names(git(repository, "ls-tree", "-r", "-z", "--name-only", "--full-tree", tree))


def committable_files(folder: Path) -> list[str]:
    """The files under `folder` that git neither ignores nor leaves to a submodule."""
    return _names(git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))


def _names(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    environment = {**os.environ, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"}
    command = ["git", "-C", os.fspath(folder), *arguments]
    try:
        result = subprocess.run(
            command, input=given, capture_output=True, env=environment, check=False
        )
    except FileNotFoundError:
        raise InputError(
            "An argument is no file, and git, which would read it as a revision, is not on PATH. "
            "Correct the path, or install git."
        ) from None
    if result.returncode:
        raise GitError(result.stderr.decode(errors="replace").strip())
    return result.stdout
