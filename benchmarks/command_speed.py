"""The cost of `render` and `diff` beside `check`, on a stack of 2,000 workloads.

    .venv/bin/python -m benchmarks.command_speed

Each figure is the CPU time of a fresh process. The diff is of an edit of one workload.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.checks_speed import cost_of
from benchmarks.stack_growth import stack_config

_COMMAND = (sys.executable, "-m", "rayfleet")


def write_sides(folder: Path, clusters: int) -> list[Path]:
    config, paths = stack_config(clusters), []
    for side, version in (("old", "2.58.0"), ("new", "2.57.0")):
        config["rayfleet:ray"]["clusters"]["w0"]["version"] = version
        paths.append(folder / f"Pulumi.{side}.yaml")
        paths[-1].write_text(yaml.dump({"config": config}, Dumper=yaml.CSafeDumper))
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=200, help="each has ten workloads")
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        old, new = write_sides(Path(folder), arguments.clusters)
        costs = {
            name: cost_of(*_COMMAND, name, *files, runs=arguments.runs, statuses=(0, 1))
            for name, *files in (("check", new), ("render", new), ("diff", old, new))
        }
    for name, cost in costs.items():
        ratio = cost.seconds / costs["check"].seconds
        print(f"{name:7} {cost.seconds:6.1f} s  {ratio:4.2f} x check  {cost.mebibytes:5.0f} MiB")


if __name__ == "__main__":
    main()
