"""`rayfleet schema`: prints the JSON Schema of stack files."""

import argparse

from rayfleet.cli.streams import set_output
from rayfleet.scaffold.project import schema_text


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(arguments: argparse.Namespace) -> int:
    set_output("utf-8")
    print(schema_text(), end="")
    return 0
