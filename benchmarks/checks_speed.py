"""The cost of `rayfleet check` beside libyaml's, and how it grows with the input.

    .venv/bin/python -m benchmarks.checks_speed

Each figure is the CPU time or peak memory of a fresh process, and the mean of several runs taken
in turns.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

_LOAD = "import sys, yaml; list(yaml.load_all(open(sys.argv[1], 'rb').read(), yaml.CSafeLoader))"
# In a process of its own, since a child's peak memory starts at its parent's.
_WRITE = "import sys, benchmarks.checks_input as i; print(i.manifests(int(sys.argv[1])), end='')"
RAYFLEET = (sys.executable, "-m", "rayfleet")
CHECK = (*RAYFLEET, "check")
Command = tuple[str | Path, ...]


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds - other.seconds, self.mebibytes - other.mebibytes)


def _cost_of(command: Command) -> Cost:
    """Status 1 with no output is a crash; with output, it is a report of errors."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in ((0, 1) if output.tell() else (0,)):
            raise SystemExit(f"{command} ended with status {process.returncode}.")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def mean_costs(commands: Sequence[Command], runs: int, *, long: Command = ()) -> list[Cost]:
    """The commands take turns, so that a change in the machine's speed reaches them all. The least
    time would favour a short one. `long` comes last, and runs only in every third turn."""
    costs = defaultdict(list)
    for turn in range(runs):
        for command in (*commands, long) if long and turn % 3 == min(1, runs - 1) else commands:
            costs[command].append(_cost_of(command))
    return [
        Cost(fmean(c.seconds for c in own), fmean(c.mebibytes for c in own))
        for own in costs.values()
    ]


def keep_bytecode_in(folder: str, *first: Command) -> None:
    """An installed package is compiled once, and not at each start. `first` compile it here."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = folder
    mean_costs(first, 1)


def write_input(folder: Path, workloads: int) -> Path:
    path = folder / f"{workloads}.yaml"
    with path.open("wb") as file:
        subprocess.run([sys.executable, "-c", _WRITE, str(workloads)], stdout=file, check=True)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args()
    runs, sizes = arguments.runs, (4, arguments.objects, 10 * arguments.objects)
    with tempfile.TemporaryDirectory() as folder:
        files = [write_input(Path(folder), size) for size in sizes]
        checks = [(*CHECK, file) for file in files]
        loads = [(sys.executable, "-c", _LOAD, file) for file in files[:2]]
        keep_bytecode_in(folder, checks[0])
        load_start, load, start, small, large = mean_costs(
            [*loads, *checks[:2]], runs, long=checks[2]
        )
    print(f"libyaml, {sizes[1]} objects: {load.seconds:.2f} s, start-up {load_start.seconds:.2f} s")
    for size, cost in zip(sizes, (start, small, large), strict=True):
        print(f"rayfleet check, {size} objects: {cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB")
    _ratios("with start-up", load, small, large)
    _ratios("without start-up", load - load_start, small - start, large - start)


def _ratios(label: str, load: Cost, small: Cost, large: Cost) -> None:
    print(
        f"{label}: {small.seconds / load.seconds:.2f} x libyaml (at most 3); 10 x the input costs "
        f"{large.seconds / small.seconds:.1f} x the time and "
        f"{large.mebibytes / small.mebibytes:.1f} x the memory (at most 11)"
    )


if __name__ == "__main__":
    main()
