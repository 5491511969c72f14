"""Background processes, recorded in files so that a later command can find and stop them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from rayfleet.sandbox.errors import PortTakenError, SandboxError, quote_log, read_end
from rayfleet.sandbox.folders import write_private

START_TIMEOUT_SECONDS = 180
_EXIT_TIMEOUT_SECONDS = 20
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Command:
    name: str
    arguments: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    """Its variables. Of the caller's, it inherits only PATH."""


@dataclass(frozen=True)
class ProcessRecord:
    name: str
    pid: int
    started: float
    """Its start time, which tells it from a later process with the same pid."""

    def find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if abs(start_time(process) - self.started) < 0.005 and not _has_exited(process):
                return process
        return None


def start_time(process: psutil.Process) -> float:
    # Linux counts from boot, and its boot time moves whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0)


def module_environment() -> dict[str, str]:
    """What `python -m` needs to find this package's modules from any folder."""
    return {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}


class ProcessTable:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records = folder / "processes"
        self._stopped = self._records / "stopped"
        self._children: list[subprocess.Popen[bytes]] = []
        self.logs = folder / "logs"

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def records(self) -> list[ProcessRecord]:
        records = []
        for path in sorted(self._records.glob("*.json")):
            with suppress(OSError, ValueError, TypeError):
                records.append(ProcessRecord(**json.loads(path.read_bytes())))
        return records

    def find(self, name: str) -> psutil.Process | None:
        return next((record.find() for record in self.records() if record.name == name), None)

    def dead(self) -> list[str]:
        return [record.name for record in self.records() if not record.find()]

    def start(self, command: Command) -> None:
        self.logs.mkdir(parents=True, exist_ok=True)
        log = self.log(command.name)
        if log.exists():
            log.replace(log.with_suffix(".previous.log"))
        try:
            with log.open("wb") as output:
                child = subprocess.Popen(
                    command.arguments,
                    env={"PATH": os.environ.get("PATH", os.defpath), **command.environment},
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                self._children.append(child)
        except OSError as error:
            raise SandboxError(f"Cannot run {command.arguments[0]}: {error.strerror}.") from None
        record = ProcessRecord(command.name, child.pid, start_time(psutil.Process(child.pid)))
        write_private(self._records / f"{command.name}.json", json.dumps(asdict(record)))

    def wait_until(
        self, ready: Callable[[], object], name: str, seconds: int | None = None
    ) -> None:
        """Polls `ready`. Fails if any process dies, or on timeout with the log of `name`."""
        seconds = seconds or START_TIMEOUT_SECONDS
        deadline = time.monotonic() + seconds
        while not ready():
            self.require_alive()
            if time.monotonic() > deadline:
                log = self.log(name)
                hint = quote_log(log) if log.exists() else f"Logs are in {self.logs}."
                raise SandboxError(f"{name} was not ready after {seconds} s. {hint}")
            time.sleep(_POLL_SECONDS)

    def require_alive(self) -> None:
        dead = self.dead()
        for name in dead:
            if "address already in use" in read_end(self.log(name)).lower():
                raise PortTakenError(
                    f"Another program took the port that was picked for {name}. Run the command "
                    f"again to pick others. {quote_log(self.log(name))}"
                )
        if dead:
            raise SandboxError(
                f"{dead[0]} exited while the sandbox was starting. {quote_log(self.log(dead[0]))}\n"
                "To start from nothing, run `rayfleet sandbox down` first."
            )

    def stopped(self) -> list[str]:
        return sorted(path.stem for path in self._stopped.glob("*.json"))

    def stop(self, name: str) -> None:
        """Ends one process, and keeps its command for `resume`."""
        if process := self.find(name):
            command = Command(name, process.cmdline(), process.environ())
            write_private(self._stopped / f"{name}.json", json.dumps(asdict(command)))
            kill([process])
            (self._records / f"{name}.json").unlink()

    def resume(self, name: str) -> None:
        if (path := self._stopped / f"{name}.json").exists():
            self.start(Command(**json.loads(path.read_bytes())))
            path.unlink()

    def stop_all(self) -> int:
        """Kills every process, and returns how many were running."""
        running = [process for record in self.records() if (process := record.find())]
        # First, while their own children can still be found.
        kill(running)
        for child in self._children:
            child.kill()
        while self._children:
            self._children.pop().wait()
        for path in self._records.rglob("*.json"):
            path.unlink()
        return len(running)


def kill(processes: Iterable[psutil.Process]) -> None:
    """Kills the processes and their children. etcd's write-ahead log survives that."""
    targets = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            targets += [process, *process.children(recursive=True)]
    for process in targets:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + _EXIT_TIMEOUT_SECONDS
    while targets := [process for process in targets if not _has_exited(process)]:
        if time.monotonic() > deadline:
            raise SandboxError(f"Process {targets[0].pid} was killed and has not ended. Try again.")
        time.sleep(_POLL_SECONDS / 5)


def _has_exited(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
