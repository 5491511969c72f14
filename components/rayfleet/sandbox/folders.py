"""The sandbox's folder, file locks, and atomic writes of private files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rayfleet.sandbox.errors import SandboxError, announce

CACHE_VARIABLE = "RAYFLEET_CACHE_DIR"
SANDBOX_VARIABLE = "RAYFLEET_SANDBOX_DIR"


def default_sandbox_folder() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return Path(os.environ.get(SANDBOX_VARIABLE) or state / "rayfleet" / "sandbox").absolute()


@contextmanager
def locked(path: Path, variable: str) -> Iterator[None]:
    """Holds the lock at `path`, in the folder that the environment's `variable` chooses."""
    lock = FileLock(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            announce(f"Waiting for another rayfleet command, which holds {path}.")
            lock.acquire(poll_interval=0.2)
    except OSError as error:
        raise unwritable(path.parent, variable, error) from None
    try:
        yield
    finally:
        lock.release()


def unwritable(folder: Path, variable: str, error: OSError) -> SandboxError:
    return SandboxError(
        f"Cannot write to {folder}: {error.strerror}. Set {variable} to a folder of your own."
    )


def write_private(path: Path, text: str) -> None:
    """Writes a file with mode 0600, atomically, so that a reader never sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.touch(mode=0o600)
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
