"""`rayfleet plan`: prints a stack's capacity, queue shares and monthly cost."""

import argparse
from pathlib import Path

from rayfleet.cli.streams import set_output
from rayfleet.graph.loaded import render_with_platform
from rayfleet.load.stack import load_stack
from rayfleet.report.plan.formats import FORMATS
from rayfleet.report.plan.plan import plan_stack


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stack_file", type=Path, metavar="STACKFILE")
    parser.add_argument("--format", choices=FORMATS, default="text")


def run(arguments: argparse.Namespace) -> int:
    set_output(None if arguments.format == "text" else "utf-8")
    stack = load_stack(arguments.stack_file)
    print(FORMATS[arguments.format](plan_stack(stack.spec, render_with_platform(stack))))
    return 0
