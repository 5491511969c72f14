"""Finds the YAML and JSON files in a folder, and recognises Kustomize patches among them."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path

from rayfleet.errors import InputError
from rayfleet.load.documents import parse_documents
from rayfleet.load.text import read_file
from rayfleet.spec.teams.defaults import raw_list, raw_map

SUFFIXES = (".yaml", ".yml", ".json")
_FOREIGN_FOLDERS = ("node_modules", "site-packages", "__pycache__")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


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
    patterns = (pattern.removeprefix("./").rstrip("/") for pattern in exclude)
    return not path.name.startswith(".") and not any(
        fnmatch(path.as_posix(), pattern) or fnmatch(path.as_posix(), f"*/{pattern}")
        for pattern in patterns
    )


def is_kustomize_patch(path: Path) -> bool:
    path = path.resolve()
    return any(path in _patches_named_in(folder) for folder in path.parents[:3])


@lru_cache(maxsize=256)
def _patches_named_in(folder: Path) -> frozenset[Path]:
    names = []
    for file in filter(Path.is_file, (folder / name for name in _KUSTOMIZATIONS)):
        for document in parse_documents(read_file(file), str(file)):
            body = raw_map(document.data)
            names += raw_list(body.get("patchesStrategicMerge"))
            names += [raw_map(item).get("path") or item for item in raw_list(body.get("patches"))]
    paths = (folder / name for name in names if name and isinstance(name, str))
    return frozenset(Path(os.path.normpath(path)) for path in paths)
