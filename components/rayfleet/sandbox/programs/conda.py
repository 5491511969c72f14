"""Programs from conda-forge."""

import os
import shutil
from pathlib import Path

from rayfleet.sandbox.errors import SandboxError, announce
from rayfleet.sandbox.programs.cache import fill_once, is_complete, log_of, run_logged
from rayfleet.sandbox.programs.catalogue import CondaPackages
from rayfleet.sources.cache import cache_folder


def conda_tool() -> str | None:
    # An activated shell has these as functions, and names their programs in variables.
    names = ("micromamba", "mamba", "conda", os.getenv("MAMBA_EXE"), os.getenv("CONDA_EXE"))
    return next(filter(None, map(shutil.which, filter(None, names))), None)


def prefix_of(packages: CondaPackages) -> Path:
    return cache_folder() / "conda" / f"{packages.names[0]}-{packages.version}"


def installed(packages: CondaPackages) -> Path:
    """The folder of their environment."""
    if not is_complete(prefix_of(packages)):
        if not (tool := conda_tool()):
            raise SandboxError(
                f"{packages.names[0]} comes from conda-forge. Install micromamba, mamba or conda."
            )
        install(packages, tool)
    return prefix_of(packages)


def install(packages: CondaPackages, tool: str) -> None:
    prefix = prefix_of(packages)
    wanted = [f"{name}={packages.version}" for name in packages.names]

    def create() -> None:
        announce(f"Installing {' and '.join(wanted)} from conda-forge.")
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        run_logged(
            [tool, "create", "--yes", "--quiet", "--prefix", prefix, *channel, *wanted],
            log_of(prefix),
            f"{Path(tool).name} could not install {' and '.join(wanted)}. Check that it can reach "
            "conda-forge, or put the program on PATH.",
            while_running=lambda: announce("  still installing"),
        )

    fill_once(prefix, create)
