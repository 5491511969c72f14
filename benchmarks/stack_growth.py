"""How time and memory grow from 2 clusters and 20 workloads to 20 and 200.

    .venv/bin/python -m benchmarks.stack_growth

Each figure is that of a fresh process, and the least of several runs. Start-up is a first pass over
the small stack, which loads all that is loaded once; memory without it is what Python allocates.
"""

import argparse
import contextlib
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import yaml

from rayfleet.cli.gc import skip_cycle_collection

_WORKLOADS_EACH = 10
SIZES = (2, 20)
_MODES = (("whole", "with start-up"), ("warm", "without start-up"))


def stack_config(clusters: int) -> dict:
    ray: dict = {"clusters": {}, "jobs": {}, "services": {}}
    volcano: dict = {"queues": {f"q{n}": {"capability": {"gpu": 16}} for n in range(4)}, "jobs": {}}
    for index in range(clusters * _WORKLOADS_EACH):
        home = {"cluster": f"c{index % clusters}", "queue": f"q{index // clusters % 4}"}
        pods = {"pool": "gpu", "cpu": 4 + index % 5, "memory": f"{8 + index % 23}Gi", "gpu": 1}
        on_ray = home | {"version": "2.58.0", "workers": {"gpu": pods | {"min": 1, "max": 8}}}
        name, kind = f"w{index}", index // clusters % 4
        if kind == 0:
            ray["clusters"][name] = on_ray
        elif kind == 1:
            ray["jobs"][name] = on_ray | {"entrypoint": "python train.py"}
        elif kind == 2:
            ray["services"][name] = on_ray | {"applications": {"app": {"importPath": "serve:app"}}}
        else:
            task = pods | {"image": "example.com/train:1", "replicas": 4}
            volcano["jobs"][name] = home | {"tasks": {"worker": task}}
    return {
        "rayfleet:clusters": {f"c{index}": _cluster(index) for index in range(clusters)},
        "rayfleet:volcano": volcano,
        "rayfleet:ray": ray,
        "rayfleet:monitoring": {},
    }


def _cluster(index: int) -> dict:
    return {
        "eks": {
            "region": "us-east-1",
            "version": "1.35",
            "adminRoles": ["arn:aws:iam::111122223333:role/platform"],
            "network": {"cidr": f"10.{index}.0.0/16"},
        },
        "nodePools": {
            "system": {"instanceType": "m7i.4xlarge", "min": 2, "max": 4},
            "gpu": {"instanceType": "g6.12xlarge", "max": 4},
        },
    }


def _run(job: str, path: str) -> None:
    from rayfleet.cli.main import main as rayfleet

    with contextlib.redirect_stdout(io.StringIO()) as output:
        if rayfleet([job, path]):
            raise SystemExit(output.getvalue())


def _measure(job: str, path: str, mode: str, small: str) -> None:
    """Prints the figure of one `mode`, in a process of its own."""
    skip_cycle_collection()
    if mode == "whole":
        _run(job, path)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(json.dumps([time.process_time(), peak]))
        return
    _run(job, small)
    start = time.process_time()
    _run(job, path)
    seconds = time.process_time() - start
    tracemalloc.start()
    _run(job, path)
    print(json.dumps([seconds, tracemalloc.get_traced_memory()[1] / 2**20]))


def _least(runs: int, folder: str, *arguments: str) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.stack_growth", "--measure", *arguments]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    figures = [
        json.loads(subprocess.check_output(command, cwd=folder, env=environment))
        for _ in range(runs)
    ]
    return [min(column) for column in zip(*figures, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["check"], help="check or plan")
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--measure", nargs=4, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        _measure(*arguments.measure)
        return
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/Pulumi.{size}.yaml" for size in SIZES]
        for size, path in zip(SIZES, paths, strict=True):
            Path(path).write_text(yaml.safe_dump({"config": stack_config(size)}))
        for job in arguments.jobs:
            for mode, label in _MODES:
                (t0, m0), (t1, m1) = (
                    _least(arguments.runs, folder, job, path, mode, paths[0]) for path in paths
                )
                print(
                    f"{job}, {label}: {t0:.2f} s to {t1:.2f} s ({t1 / t0:.1f} x), "
                    f"{m0:.1f} MiB to {m1:.1f} MiB ({m1 / m0:.1f} x); at most 11 x",
                    flush=True,
                )


if __name__ == "__main__":
    main()
