"""Folders in the per-user cache that are filled once, by commands that may be interrupted."""

import hashlib
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from rayfleet.sandbox.errors import SandboxError, quote_log
from rayfleet.sandbox.folders import CACHE_VARIABLE, locked
from rayfleet.sandbox.processes import kill

_PROGRESS_SECONDS = 20


def digest_of(inputs: object) -> str:
    """For a folder's name, so that other inputs fill another folder."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]


def is_complete(folder: Path) -> bool:
    return (folder / ".complete").exists()


def fill_once(folder: Path, fill: Callable[[], None]) -> Path:
    if not is_complete(folder):
        with locked(folder.with_name(f"{folder.name}.lock"), CACHE_VARIABLE):
            if not is_complete(folder):
                fill()
                (folder / ".complete").touch()
    return folder


def log_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.log")


def run_logged(
    arguments: Sequence[str | Path],
    log: Path,
    failure: str,
    *,
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    while_running: Callable[[], None] = lambda: None,
) -> None:
    """Raises SandboxError with `failure`. However it ends, no process is left."""
    try:
        with log.open("wb") as output:
            child = subprocess.Popen(
                arguments,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
    except OSError as error:
        raise SandboxError(f"{failure} Cannot run {arguments[0]}: {error.strerror}.") from None
    try:
        while child.returncode is None:
            try:
                child.wait(_PROGRESS_SECONDS)
            except subprocess.TimeoutExpired:
                while_running()
    finally:
        if child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                kill([psutil.Process(child.pid)])
            child.wait()
    if child.returncode:
        raise SandboxError(f"{failure} {quote_log(log)}")
