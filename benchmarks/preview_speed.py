"""`pulumi preview` on a stack, beside bare programs that register the same resources.

    .venv/bin/python -m benchmarks.preview_speed

The engine and the Kubernetes provider are real. The AWS plugin and the charts are stand-ins, on
every side. Each figure is the CPU time of all processes, and the least of several runs taken in
turns. Linux only.
"""

import argparse
import contextlib
import ctypes
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path

from benchmarks.start_speed import PROD
from tests.support.preview import stack_project

_BARE = Path(__file__).with_name("preview_bare.py").read_text()
_PR_SET_CHILD_SUBREAPER = 36
# The provider adds these to a Release as it checks it.
_ADDED_TO_RELEASES = ("checksum", "resourceNames")
# A placeholder for an output, which the SDKs' classes do not take.
_OUTPUTS = ("status",)


def count_all_processes() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # The engine leaves its plugins unreaped, and their time would be lost.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)


def _cpu_of_children() -> float:
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_preview(project) -> tuple[list[dict], float]:
    """What it would create, and its CPU time."""
    before = _cpu_of_children()
    steps = json.loads(project.run("preview", "--json", stderr=subprocess.PIPE))["steps"]
    return [step["newState"] for step in steps], _cpu_of_children() - before


def _replayable(states: list[dict]) -> list[dict]:
    """Without what the engine and the providers make by themselves, and with secrets emptied."""
    own = [s for s in states if s["type"] != "pulumi:pulumi:Stack" and "::default" not in s["urn"]]
    for state in own:
        inputs = state.get("inputs", {})
        for key in [key for key in inputs if key in (*_ADDED_TO_RELEASES, *_OUTPUTS, "__internal")]:
            del inputs[key]
        for key in ("data", "stringData", "values"):
            if inputs.get(key) == "[secret]":
                inputs[key] = {}
    return own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stack", nargs="?", type=Path, default=PROD)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    count_all_processes()
    with tempfile.TemporaryDirectory() as folder:
        project = stack_project(arguments.stack, Path(folder))
        program = project.folder / "infra"
        sides = {"rayfleet": (program / "__main__.py").read_text(), "typed": _BARE, "plain": _BARE}
        states = _replayable(timed_preview(project)[0])
        times: dict[str, list[float]] = {side: [] for side in sides}
        for side in [*sides] * arguments.runs:
            recording = {"typed": side == "typed", "states": states}
            (program / "recording.json").write_text(json.dumps(recording))
            project.write_program(sides[side])
            registered, seconds = timed_preview(project)
            if {s["urn"] for s in _replayable(registered)} != {s["urn"] for s in states}:
                raise SystemExit(f"The {side} program registered other resources.")
            times[side].append(seconds)
    own, typed, plain = (min(times[side]) for side in sides)
    print(f"rayfleet, {len(states)} resources: {own:.1f} s")
    print(f"bare, with the SDKs' classes: {typed:.1f} s, ratio {own / typed:.2f} (at most 1.15)")
    print(f"bare, with no classes: {plain:.1f} s, ratio {own / plain:.2f}")


if __name__ == "__main__":
    main()
