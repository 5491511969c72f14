"""The cost of `render` and `diff` beside `check`, on stacks of 2,000 workloads.

    .venv/bin/python -m benchmarks.command_speed

Each figure is the CPU time of a fresh process, and the mean of several runs taken in turns.
"""

import argparse
import tempfile
from pathlib import Path

import yaml

from benchmarks.checks_speed import CHECK, RAYFLEET, keep_bytecode_in, mean_costs
from benchmarks.stack_growth import stack_config
from benchmarks.start_speed import PROD


def write_sides(folder: Path, tens: int, *, one_cluster: bool) -> list[Path]:
    """A stack, the same with one workload edited, and with all of them edited."""
    config = stack_config(tens)
    on_ray = [one for kind in config["rayfleet:ray"].values() for one in kind.values()]
    on_volcano = list(config["rayfleet:volcano"]["jobs"].values())
    if one_cluster:
        config["rayfleet:clusters"] = {"c0": config["rayfleet:clusters"]["c0"]}
        for workload in (*on_ray, *on_volcano):
            workload["cluster"] = "c0"

    def written(side: str) -> Path:
        path = folder / f"Pulumi.{side}.yaml"
        path.write_text(yaml.dump({"config": config}, Dumper=yaml.CSafeDumper))
        return path

    paths = [written("old")]
    on_ray[0]["version"] = "2.57.0"
    paths.append(written("one"))
    for workload in on_ray:
        workload["version"] = "2.57.0"
    for job in on_volcano:
        job["tasks"]["worker"]["image"] = "example.com/train:2"
    return [*paths, written("all")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()
    tens = arguments.workloads // 10
    with tempfile.TemporaryDirectory() as folder:
        keep_bytecode_in(folder, (*RAYFLEET, "diff", PROD, PROD), (*CHECK, PROD))
        for clusters in (tens, 1):
            old, one, every = write_sides(Path(folder), tens, one_cluster=clusters == 1)
            commands = {
                "check": (*CHECK, one),
                "render (at most 1.2)": (*RAYFLEET, "render", one),
                "diff of one (at most 2)": (*RAYFLEET, "diff", old, one),
                "diff of all": (*RAYFLEET, "diff", old, every),
            }
            costs = mean_costs(list(commands.values()), arguments.runs)
            print(f"{10 * tens} workloads, clusters: {clusters}")
            for name, cost in zip(commands, costs, strict=True):
                ratio = cost.seconds / costs[0].seconds
                figures = f"{cost.seconds:6.1f} s  {ratio:4.2f} x check  {cost.mebibytes:5.0f} MiB"
                print(f"  {name:24}{figures}", flush=True)


if __name__ == "__main__":
    main()
