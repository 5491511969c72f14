"""The path of a program, which is installed or built first where that is needed."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from rayfleet.conventions.version_numbers import find_version
from rayfleet.sandbox.errors import SandboxError, announce
from rayfleet.sandbox.programs import conda, go, published_plugin
from rayfleet.sandbox.programs.cache import is_complete
from rayfleet.sandbox.programs.catalogue import (
    CATALOGUE,
    GO_MODULES,
    PROVIDER,
    CondaPackages,
    GoModule,
)
from rayfleet.sources.cache import cache_folder

_PROBE_TIMEOUT_SECONDS = 20


def program_path(name: str) -> Path:
    """Starts no sandbox, and compiles nothing unless the program comes from a Go module."""
    return program_paths([name])[name]


def program_paths(names: Iterable[str], *, search_path: bool = True) -> dict[str, Path]:
    found = {name: _find_installed(name, search_path) for name in names}
    _install([name for name, path in found.items() if not path])
    if PROVIDER in found and not found[PROVIDER] and published_plugin.downloads_allowed():
        found[PROVIDER] = published_plugin.download(program_path("pulumi"))
    _build([name for name, path in found.items() if not path])
    return {name: path or _cached_path(name) for name, path in found.items()}


def _find_installed(name: str, search_path: bool) -> Path | None:
    if name not in CATALOGUE:
        raise SandboxError(f"'{name}' is not one of the known programs: {', '.join(CATALOGUE)}.")
    if search_path and (path := _on_path(name)):
        return path
    if name == PROVIDER and (path := published_plugin.cached()):
        return path
    folder = _cached_path(name).parent.parent
    if is_complete(folder) and not _cached_path(name).exists():
        shutil.rmtree(folder, ignore_errors=True)
    return _cached_path(name) if is_complete(folder) else None


def _on_path(name: str) -> Path | None:
    wanted = CATALOGUE[name].version
    path = shutil.which(name)
    if wanted and path and wanted.accepts(_version_of(path, name)):
        return Path(path).absolute()
    return None


def _version_of(path: str, name: str) -> tuple[int, ...]:
    isolated = {
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_HOME": str(cache_folder() / "pulumi" / "probe"),
        "GOTOOLCHAIN": "local",
        "KUBECONFIG": os.devnull,
    }
    try:
        output = subprocess.run(
            [path, *CATALOGUE[name].version_arguments],
            env={**os.environ, **isolated},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_TIMEOUT_SECONDS,
            check=True,
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return ()
    return find_version(output) or ()


def _cached_path(name: str) -> Path:
    program = CATALOGUE[name]
    source = program.source
    folder = go.folder_of(source) if isinstance(source, GoModule) else conda.prefix_of(source)
    return folder / "bin" / (program.file or name)


def _install(names: list[str]) -> None:
    sources = {
        name: source
        for name in names
        if isinstance(source := CATALOGUE[name].source, CondaPackages)
    }
    if not sources:
        return
    tool = conda.conda_tool()
    if not tool:
        raise SandboxError(
            f"Missing from PATH, or of another version: {', '.join(map(_requirement, sources))}. "
            "Put them there, or install micromamba, mamba or conda, and rayfleet will fetch them "
            "from conda-forge."
        )
    for packages in dict.fromkeys(sources.values()):
        conda.install(packages, tool)


def _requirement(name: str) -> str:
    wanted = CATALOGUE[name].version
    if not wanted:
        return name
    oldest, below = (".".join(map(str, bound)) for bound in (wanted.oldest, wanted.below))
    return f"{name} (from {oldest}, below {below})"


def _build(names: list[str]) -> None:
    sources = {CATALOGUE[name].source for name in names}
    if modules := [module for module in GO_MODULES if module in sources]:
        compiler = program_path("go")
        announce(go.estimate(modules))
        for module in modules:
            go.build(module, compiler)
