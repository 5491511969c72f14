"""Programs built from the pinned Go modules. Go's own cache lets an interrupted build resume."""

import hashlib
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from rayfleet.sandbox.errors import announce
from rayfleet.sandbox.programs.cache import fill_once, log_of, run_logged
from rayfleet.sandbox.programs.catalogue import GoModule
from rayfleet.sources.cache import cache_folder

# Without optimisation or debug data, compiling takes a third less time.
_COMPILE_FLAGS = ("-buildvcs=false", "-mod=readonly", "-gcflags=all=-N -l -dwarf=false")


def folder_of(module: GoModule) -> Path:
    """The module's folder in the cache: a copy of its sources, and its programs in bin/."""
    digest = hashlib.sha256(repr((_COMPILE_FLAGS, module.link_flags)).encode())
    for source in _sources(module):
        digest.update(source.read_bytes())
    return cache_folder() / "go" / f"{module.name}-{digest.hexdigest()[:12]}"


def go_environment(go: Path) -> dict[str, str]:
    foreign = ("GOOS", "GOARCH", "GOROOT")
    return {name: value for name, value in os.environ.items() if name not in foreign} | {
        "PATH": os.pathsep.join([str(go.parent), os.environ.get("PATH", os.defpath)]),
        "CGO_ENABLED": "0",
        "GOGC": "400",
        "GOWORK": "off",
    }


def estimate(modules: Sequence[GoModule]) -> str:
    minutes = max(round(sum(module.cold_seconds for module in modules) / 60), 1)
    return (
        f"Compiling {'; '.join(module.title for module in modules)}.\n"
        f"This happens once and takes about {minutes} minutes on 2 cores, less on more. "
        f"If interrupted, it resumes. The programs are kept in {cache_folder()}."
    )


def build(module: GoModule, go: Path) -> None:
    folder = folder_of(module)
    fill_once(folder, lambda: _build(module, go, folder))


def copy_sources(module: GoModule, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for source in _sources(module):
        shutil.copyfile(source, folder / source.name)


def _sources(module: GoModule) -> list[Path]:
    folder = Path(__file__).with_name(module.name)
    return [folder / "go.mod", folder / "go.sum", *sorted(folder.glob("*.go"))]


def _build(module: GoModule, go: Path, folder: Path) -> None:
    copy_sources(module, folder)
    # Go would take a half-written program for a finished one.
    shutil.rmtree(folder / "bin", ignore_errors=True)
    started = time.monotonic()
    log, flags = log_of(folder), (*_COMPILE_FLAGS, f"-tags={module.tags}")
    announce(f"{module.title}: fetching Go modules.")
    stale = "{{if .Stale}}stale {{.ImportPath}}{{end}}"
    run_logged(
        [go, "list", *flags, "-deps", "-f", stale, module.target],
        log,
        f"Go could not fetch the modules of {module.title}. Check `go env GOPROXY` and run again.",
        environment=go_environment(go),
        folder=folder,
        while_running=lambda: announce(f"  {len(_lines(log))} modules so far"),
    )
    total = sum(line.startswith("stale ") for line in _lines(log))
    announce(f"{module.title}: compiling {total} packages.")
    link = f"-ldflags=-s -w {module.link_flags}"
    run_logged(
        [go, "build", "-v", *flags, link, "-o", f"{folder / 'bin'}/", module.target],
        log,
        f"Go could not build {module.title}. It needs 3 GB of memory and 7 GB of disk.",
        environment=go_environment(go),
        folder=folder,
        while_running=lambda: announce(
            f"  {min(len(_lines(log)), total)} of {total} after {time.monotonic() - started:.0f} s"
        ),
    )
    announce(f"{module.title}: built in {time.monotonic() - started:.0f} s.")


def _lines(log: Path) -> list[str]:
    return log.read_text(errors="replace").splitlines()
