"""The kinds of image layer. Each is packed once, as a tar file in the cache."""

import io
import os
import shutil
import struct
import tarfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path, PurePosixPath

from rayfleet.sandbox.errors import announce
from rayfleet.sandbox.programs import conda
from rayfleet.sandbox.programs.cache import digest_of, fill_once, log_of, run_logged
from rayfleet.sandbox.programs.catalogue import CondaPackages
from rayfleet.sandbox.programs.debian import DebianPackages, unpacked_root
from rayfleet.sandbox.programs.locate import program_paths
from rayfleet.sources.cache import cache_folder

CONDA_PREFIX = "/opt/conda"

# The kernel's vfs_cap_data: revision 2 and effective, then bit 1 as permitted and as inheritable.
_DAC_OVERRIDE = {
    "SCHILY.xattr.security.capability": struct.pack("<5I", 0x02000001, 2, 2, 0, 0).decode()
}


@dataclass(frozen=True)
class Programs:
    """Programs of the sandbox's catalogue, by their path in the image."""

    names: Mapping[str, str]


@dataclass(frozen=True)
class PrivilegedProgram:
    """A program of the catalogue with the file capability CAP_DAC_OVERRIDE."""

    path: str
    name: str


@dataclass(frozen=True)
class Files:
    """Texts by their path in the image. A path that ends in / is a folder that all can write to."""

    texts: Mapping[str, str]


@dataclass(frozen=True)
class PipPackages:
    """Packages from PyPI for `python`, which must be a layer of the same image."""

    python: CondaPackages
    requirements: tuple[str, ...]


Layer = DebianPackages | CondaPackages | Programs | PrivilegedProgram | Files | PipPackages


@dataclass(frozen=True)
class PackedLayer:
    file: Path
    sha256: str


def packed(layer: Layer) -> PackedLayer:
    """The layer's tar file. Its contents are installed or built first, unless it is cached."""
    sources = _sources(layer)
    folder = cache_folder() / "layers" / digest_of((layer, list(sources.values())))
    file, digest = folder / "layer.tar", folder / "sha256"

    def pack() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        with tarfile.open(file, "w", format=tarfile.PAX_FORMAT) as archive:
            for target, source in sources.items():
                _add_tree(archive, source, target, isinstance(layer, PrivilegedProgram))
            if isinstance(layer, Files):
                _add_texts(archive, layer.texts)
            elif isinstance(layer, PipPackages):
                _add_pip_packages(archive, layer, folder)
            elif isinstance(layer, DebianPackages):
                _add_busybox_links(archive, sources["/"])
        with file.open("rb") as content:
            digest.write_text(file_digest(content, "sha256").hexdigest())

    fill_once(folder, pack)
    return PackedLayer(file, digest.read_text())


def _sources(layer: Layer) -> dict[str, Path]:
    if isinstance(layer, DebianPackages):
        return {"/": unpacked_root(layer)}
    if isinstance(layer, CondaPackages):
        return {CONDA_PREFIX: conda.installed(layer)}
    if isinstance(layer, PrivilegedProgram):
        return _sources(Programs({layer.path: layer.name}))
    if isinstance(layer, Programs):
        # What PATH has may be a wrapper, which would not run in the image.
        paths = program_paths(layer.names.values(), search_path=False)
        return {target: paths[name].resolve() for target, name in layer.names.items()}
    return {}


def _add_tree(
    archive: tarfile.TarFile, source: Path, target: str, privileged: bool = False
) -> None:
    def readable_by_all(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.mode |= 0o555 if entry.mode & 0o100 else 0o444
        # A whole number needs no extended header.
        entry.mtime = int(entry.mtime)
        entry.pax_headers = _DAC_OVERRIDE if privileged else {}
        return entry

    archive.add(source, str(PurePosixPath(target).relative_to("/")), filter=readable_by_all)


def _add_texts(archive: tarfile.TarFile, texts: Mapping[str, str]) -> None:
    for path, text in texts.items():
        entry = tarfile.TarInfo(path.strip("/"))
        if path.endswith("/"):
            entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
        else:
            entry.size, entry.mode = len(text.encode()), 0o755 if text.startswith("#!") else 0o644
        archive.addfile(entry, io.BytesIO(text.encode()))


def _add_busybox_links(archive: tarfile.TarFile, root: Path) -> None:
    """Links busybox as `sh`, `ls` and so on, which no package declares as a dependency."""
    busybox = root / "usr" / "bin" / "busybox"
    if not busybox.exists():
        return
    listing = log_of(root.parent)
    run_logged([busybox, "--list"], listing, "busybox could not list its commands.")
    for name in listing.read_text().split():
        if not os.path.lexists(busybox.with_name(name)):
            link = tarfile.TarInfo(f"usr/bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)


def _add_pip_packages(archive: tarfile.TarFile, layer: PipPackages, folder: Path) -> None:
    names, scratch = " ".join(layer.requirements), folder / "packages"
    announce(f"Installing {names} for an image, in about 2 minutes.")
    pip = [str(conda.installed(layer.python) / "bin" / "python"), "-I", "-m", "pip"]
    # Ray 2.9 needs gpustat, which is plain Python and has no wheel.
    wheels = ["--only-binary=:all:", "--no-binary=gpustat"]
    run_logged(
        [*pip, "install", *wheels, f"--target={scratch}", *layer.requirements],
        log_of(folder),
        f"pip could not install {names} for Python {layer.python.version}.",
        while_running=_elapsed("installing"),
    )
    _add_tree(archive, scratch, f"{CONDA_PREFIX}/lib/python{layer.python.version}/site-packages")
    shutil.rmtree(scratch)


def _elapsed(activity: str) -> Callable[[], None]:
    started = time.monotonic()
    return lambda: announce(f"  still {activity} after {time.monotonic() - started:.0f} s")
