"""The start-up of everyday commands, beside the imports that a Pulumi program starts with.

    .venv/bin/python -m benchmarks.start_speed

Each figure is the CPU time of a fresh process, and the mean of several runs taken in turns.
A command that needs a cluster is given `--help`, which imports all that it starts with.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.checks_speed import CHECK, RAYFLEET, keep_bytecode_in, mean_costs, write_input

PROD = Path(__file__).parents[1] / "stacks" / "Pulumi.prod.yaml"
_IMPORTS = (sys.executable, "-c", "import pulumi, pulumi_aws.ec2, pulumi_kubernetes.core.v1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stack", nargs="?", type=Path, default=PROD)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        commands = {
            "Pulumi's imports": _IMPORTS,
            "--help": (*RAYFLEET, "--help"),
            "check, 34 objects": (*CHECK, write_input(Path(folder), 4)),
            "check, a stack (at most 0.5)": (*CHECK, arguments.stack),
            **{name: (*RAYFLEET, name, "--help") for name in ("jobs", "why", "submit")},
        }
        keep_bytecode_in(folder, *commands.values())
        costs = mean_costs(list(commands.values()), arguments.runs)
    for name, cost in zip(commands, costs, strict=True):
        ratio = cost.seconds / costs[0].seconds
        print(f"{name:30}{cost.seconds:5.2f} s  {ratio:4.2f} x the imports")


if __name__ == "__main__":
    main()
