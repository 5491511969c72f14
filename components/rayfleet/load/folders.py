"""Finds the YAML and JSON files in a folder, and recognises Kustomize patches among them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rayfleet.conventions.globs import matches
from rayfleet.errors import InputError

SUFFIXES = (".yaml", ".yml", ".json")
_FOREIGN_FOLDERS = ("node_modules", "site-packages", "__pycache__")


def files_in(
    folder: Path, exclude: Sequence[str] = (), suffixes: tuple[str, ...] = SUFFIXES
) -> Iterator[Path]:
    """Skips hidden entries, installed packages and the templates of Helm charts."""
    for parent, folders, files in os.walk(folder, onerror=_refuse):
        here = Path(parent)
        unwanted = (*_FOREIGN_FOLDERS, *(["templates"] if "Chart.yaml" in files else []))
        folders[:] = sorted(
            name for name in folders if name not in unwanted and _wanted(here / name, exclude)
        )
        for path in (here / name for name in sorted(files)):
            if path.name.lower().endswith(suffixes) and _wanted(path, exclude) and path.is_file():
                yield path


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}. Leave it out with --exclude.")


def _wanted(path: Path, exclude: Sequence[str]) -> bool:
    return not path.name.startswith(".") and not any(matches(path, one) for one in exclude)
