"""Pulumi's published Kubernetes plugin, at the version of the Python SDK."""

import os
import time
from importlib.metadata import version
from pathlib import Path

from rayfleet.sandbox.errors import SandboxError, announce
from rayfleet.sandbox.programs.cache import fill_once, is_complete, log_of, run_logged
from rayfleet.sandbox.programs.catalogue import PROVIDER
from rayfleet.sources.cache import cache_folder

NO_DOWNLOADS = "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"
_TIMEOUT_SECONDS = 300


def downloads_allowed() -> bool:
    return os.environ.get(NO_DOWNLOADS, "").lower() in ("", "0", "false")


def path_in(pulumi_home: Path) -> Path:
    """Where the engine looks for the plugin that the SDK asks for."""
    return pulumi_home / "plugins" / f"resource-kubernetes-v{_version()}" / PROVIDER


def cached() -> Path | None:
    return _plugin() if is_complete(_home()) else None


def download(pulumi: Path) -> Path | None:
    """The plugin's path, or None if the download fails."""
    try:
        fill_once(_home(), lambda: _install(pulumi))
    except SandboxError as error:
        announce(f"{error}\nIt will be built from source instead.")
        return None
    return _plugin()


def _install(pulumi: Path) -> None:
    announce(f"Downloading Pulumi's Kubernetes plugin {_version()}.")
    failure = "Pulumi could not download its Kubernetes plugin."
    deadline = time.monotonic() + _TIMEOUT_SECONDS

    def give_up_when_late() -> None:
        if time.monotonic() > deadline:
            raise SandboxError(f"{failure} It was not done after {_TIMEOUT_SECONDS} s.")
        announce("  still downloading")

    run_logged(
        [pulumi, "plugin", "install", "resource", "kubernetes", _version(), "--exact"],
        log_of(_home()),
        failure,
        environment={**os.environ, "PULUMI_HOME": str(_home()), "PULUMI_SKIP_UPDATE_CHECK": "true"},
        folder=_home().parent,
        while_running=give_up_when_late,
    )
    if not _plugin().exists():
        raise SandboxError(f"{failure} {_plugin()} is missing.")


def _version() -> str:
    return version("pulumi-kubernetes")


def _home() -> Path:
    return cache_folder() / "pulumi" / f"kubernetes-{_version()}"


def _plugin() -> Path:
    return path_in(_home())
