"""The nodes' own cgroups: new children of the caller's, with no controllers and so no limits."""

import os
import tempfile
from pathlib import Path

import psutil

from rayfleet.sandbox.errors import SandboxError

_LINK = "cgroup"


def own_cgroup() -> Path | None:
    """This process's folder in the unified hierarchy, where that can be written to."""
    memberships = Path("/proc/self/cgroup").read_text().splitlines()
    own = [line.removeprefix("0::/") for line in memberships if line.startswith("0::/")]
    roots = [m.mountpoint for m in psutil.disk_partitions(all=True) if m.fstype == "cgroup2"]
    folders = (Path(root, path) for root in roots for path in own)
    return next((folder for folder in folders if os.access(folder, os.W_OK)), None)


def create(node_folder: Path) -> None:
    cgroup = tempfile.mkdtemp(prefix="rayfleet-node-", dir=own_cgroup())
    (node_folder / _LINK).symlink_to(cgroup)


def exists(node_folder: Path) -> bool:
    return (node_folder / _LINK).is_symlink()


def entering(node_folder: Path) -> list[str]:
    """The start of a command line that runs the rest in the node's cgroup."""
    script = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
    return ["/bin/sh", "-c", script, str(node_folder / _LINK)]


def remove(node_folder: Path) -> None:
    """Removes the node's cgroup and its containers'. Their processes must have ended."""
    link = node_folder / _LINK
    try:
        for folder, _, _ in os.walk(link.readlink(), topdown=False):
            Path(folder).rmdir()
    except OSError as error:
        raise SandboxError(
            f"Cannot remove the cgroup {error.filename}: {error.strerror}. Try again, as root."
        ) from None
    link.unlink()
