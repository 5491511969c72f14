"""Zips a folder for Ray, without what its ignore files name."""

import io
import os
import stat
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from rayfleet.errors import InputError
from rayfleet.render.submit.request import Package

# Ray's dashboard takes 100 MiB in a request, and the zip's index needs some of that.
MOST_BYTES = 90 * 2**20
MOST_FILES = 20_000

_IGNORE_FILES = (".gitignore", ".rayignore")
_NEVER = (".git", "__pycache__")
_FIX = "List them in .gitignore or .rayignore, and keep data in a store."


@dataclass(frozen=True)
class _Ignores:
    folder: Path
    patterns: GitIgnoreSpec


@dataclass(frozen=True)
class Folder:
    path: Path
    sizes: dict[str, int]
    """By each file's name in the zip."""

    def package(self) -> Package:
        """The same files always give the same bytes, so that Ray and the cluster keep one copy."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name in self.sizes:
                entry, file = zipfile.ZipInfo(name), self.path / name
                mode = 0o755 if file.stat().st_mode & stat.S_IXUSR else 0o644
                entry.external_attr = (stat.S_IFREG | mode) << 16
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
        return Package(buffer.getvalue())


def read_folder(given: Path) -> Folder:
    if not given.is_dir():
        raise InputError(f"--dir: {given} is no folder.")
    path = given.resolve()
    sizes = dict(islice(_walk(path, path, _inherited(path), ()), MOST_FILES + 1))
    if len(sizes) > MOST_FILES:
        most = ", ".join(name for name, _ in _by_entry(dict.fromkeys(sizes, 1)))
        raise InputError(f"{given} has more than {MOST_FILES:,} files, many in {most}. {_FIX}")
    if (total := sum(sizes.values())) > MOST_BYTES:
        largest = ", ".join(f"{name} ({in_units(size)})" for name, size in _by_entry(sizes))
        raise InputError(
            f"{given} holds {in_units(total)}, and the limit is {in_units(MOST_BYTES)}. "
            f"The largest: {largest}. {_FIX}"
        )
    if not sizes:
        raise InputError(f"{given} has no file that is not ignored. Name another --dir.")
    for name in sizes:
        try:
            name.encode()
        except UnicodeEncodeError:
            raise InputError(f"The name of {name!r} is no UTF-8. Rename or ignore it.") from None
    return Folder(path, sizes)


def in_units(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size / 2**10:.1f} KiB"


def _by_entry(amounts: dict[str, int]) -> list[tuple[str, int]]:
    totals: Counter[str] = Counter()
    for name, amount in amounts.items():
        totals["".join(name.partition("/")[:2])] += amount
    return totals.most_common(3)


def _walk(
    top: Path, folder: Path, ignores: Sequence[_Ignores], above: tuple[Path, ...]
) -> Iterator[tuple[str, int]]:
    """Links are followed, as Ray follows them."""
    if (real := folder.resolve()) in above:
        return
    ignores = [*ignores, *_ignores_in(folder)]
    for path in sorted(folder.iterdir()):
        if path.name in _NEVER or _is_ignored(path, ignores):
            continue
        if path.is_file():
            yield path.relative_to(top).as_posix(), path.stat().st_size
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            yield from _walk(top, path, ignores, (*above, real))


def _is_ignored(path: Path, ignores: Sequence[_Ignores]) -> bool:
    """The nearest file that says anything decides."""
    slash = "/" * os.path.isdir(path)  # noqa: PTH112
    for one in reversed(ignores):
        verdict = one.patterns.check_file(path.relative_to(one.folder).as_posix() + slash).include
        if verdict is not None:
            return verdict
    return False


def _inherited(folder: Path) -> list[_Ignores]:
    """Those of the checkout around it, unless they ignore the very folder that was asked for."""
    chain = [folder, *folder.parents]
    top = next((index for index, one in enumerate(chain) if (one / ".git").exists()), None)
    if top is None:
        return []
    found = _ignores_in(chain[top], (".git/info/exclude",))
    found += (one for parent in chain[top:0:-1] for one in _ignores_in(parent))
    return [one for one in found if one.folder == folder or not _is_ignored(folder, [one])]


def _ignores_in(folder: Path, names: Sequence[str] = _IGNORE_FILES) -> list[_Ignores]:
    found = []
    for file in (folder / name for name in names):
        if file.is_file():
            patterns = GitIgnoreSpec.from_lines([])
            for line in file.read_text("utf-8-sig", "surrogateescape").splitlines():
                # git passes over a line that is no pattern.
                with suppress(ValueError):
                    patterns += GitIgnoreSpec.from_lines([line])
            found.append(_Ignores(folder, patterns))
    return found
