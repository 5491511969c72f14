"""Patterns for files, as excludes and waivers take them."""

from fnmatch import fnmatch
from pathlib import PurePath


def matches(path: PurePath, pattern: str) -> bool:
    """Whether the pattern matches the end of the path. `*` also matches `/`."""
    pattern = pattern.removeprefix("./").rstrip("/")
    return fnmatch(f"/{path.as_posix()}", f"*/{pattern.lstrip('/')}")
