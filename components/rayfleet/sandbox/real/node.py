"""One real node: its namespaces, and the commands that run in them."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from rayfleet.sandbox.errors import SandboxError, quote_log
from rayfleet.sandbox.images.archive import BuiltImage, write_archive
from rayfleet.sandbox.processes import Command, ProcessTable
from rayfleet.sandbox.real import cgroups

_PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_NAMESPACES = ("--mount", "--pid", "--uts", "--ipc", "--cgroup")
_MACHINE_COMMANDS = ("unshare", "nsenter", "mount", "pivot_root", "apt-get", "dpkg-deb")
_CTR = ("ctr", "--namespace", "k8s.io")


def require_suitable_machine() -> None:
    if lacking := _lacking():
        raise SandboxError(
            f"Real nodes need {lacking}. Without that, `make up` simulates the nodes, and "
            "stacks/Pulumi.laptop.yaml runs on kind, k3d or Docker Desktop."
        )


def _lacking() -> str | None:
    if sys.platform != "linux":
        return "Linux"
    if os.geteuid():
        return "root: run this in a root shell (`sudo -s`)"
    if missing := [name for name in _MACHINE_COMMANDS if not shutil.which(name, path=_PATH)]:
        return f"Debian or Ubuntu, with {', '.join(missing)}"
    trial = ["unshare", "--net", "--fork", *_NAMESPACES, "true"]
    if subprocess.run(trial, env={"PATH": _PATH}, capture_output=True).returncode:
        return "the right to make namespaces, which a container has only when it is privileged"
    if not cgroups.own_cgroup():
        return "a cgroup2 file system that can be written to"
    return None


@dataclass(frozen=True)
class RealNode:
    folder: Path
    processes: ProcessTable

    @property
    def name(self) -> str:
        return self.folder.name

    def boot(self, packages: Path, programs: Sequence[Path], files: Mapping[str, str]) -> None:
        """Starts the node in the caller's network. Its /var is kept from an earlier boot."""
        shutil.rmtree(self.folder / "overrides", ignore_errors=True)
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        (self.folder / "mounts").mkdir(exist_ok=True)
        cgroups.create(self.folder)
        unshare = ["unshare", *_NAMESPACES, "--propagation=private", "--fork", "--kill-child"]
        script = ["sh", Path(__file__).with_name("boot.sh"), self.folder, packages, self.name]
        arguments = [*cgroups.entering(self.folder), *unshare, *script, *programs]
        self.processes.start(Command(self.name, list(map(str, arguments)), {"PATH": _PATH}))
        self.wait_for_file("/run/booted", self.name)

    def spawn(self, program: str, *arguments: str) -> None:
        """Starts one of the sandbox's processes on the node, as `<node>.<program>`."""
        command = self.command(program, *arguments)
        self.processes.start(Command(f"{self.name}.{program}", command, {"PATH": _PATH}))

    def run(self, *arguments: str, given: str = "") -> str:
        """Runs a command on the node, and returns what it printed."""
        result = subprocess.run(
            self.command(*arguments),
            env={"PATH": _PATH},
            input=given,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise SandboxError(f"{arguments[0]} failed on {self.name}: {result.stderr.strip()}")
        return result.stdout

    def command(self, *arguments: str) -> list[str]:
        if not (pid := self._first_process()):
            raise SandboxError(f"Node {self.name} is not running. Run `rayfleet sandbox up`.")
        enter = ["nsenter", f"--target={pid}", "--net", *_NAMESPACES]
        return [*cgroups.entering(self.folder), *enter, *arguments]

    def wait_for_file(self, path: str, process: str) -> None:
        def exists() -> bool:
            pid = self._first_process()
            # Until the node has changed its root, that is the machine's.
            root = Path(f"/proc/{pid}/root")
            return bool(pid) and not root.samefile("/") and (root / path.lstrip("/")).exists()

        self.processes.wait_until(exists, process)

    def _missing(self, images: Mapping[str, BuiltImage]) -> dict[str, BuiltImage]:
        # containerd also lists each image under its id.
        held = self.run(*_CTR, "images", "list", "--quiet").split()
        return {
            name: image
            for name, image in images.items()
            if name not in held or f"sha256:{image.id}" not in held
        }

    def load(self, images: Mapping[str, BuiltImage]) -> None:
        if missing := self._missing(images):
            self.import_archive(partial(write_archive, missing))

    def import_archive(self, write: Callable[[IO[bytes]], object]) -> None:
        log = self.processes.log(f"{self.name}.images")
        command = self.command(*_CTR, "images", "import", "-")
        with log.open("wb") as output:
            importer = subprocess.Popen(
                command, env={"PATH": _PATH}, stdin=subprocess.PIPE, stdout=output, stderr=output
            )
        assert importer.stdin
        with suppress(BrokenPipeError), importer.stdin:
            write(importer.stdin)
        if importer.wait():
            raise SandboxError(f"{self.name} could not import the images. {quote_log(log)}")

    def _first_process(self) -> int | None:
        unshare = self.processes.find(self.name)
        children = unshare.children() if unshare else []
        return children[0].pid if children else None
