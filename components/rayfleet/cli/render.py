"""`rayfleet render`: prints the Kubernetes objects that a stack creates."""

import argparse
from pathlib import Path

from rayfleet.cli.streams import set_output
from rayfleet.errors import InputError
from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.render.yaml_text import printed_object
from rayfleet.spec.problems import choices


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stack_file", type=Path, metavar="STACKFILE")
    parser.add_argument("--cluster", help="print only this cluster's objects")


def run(arguments: argparse.Namespace) -> int:
    bundle = render_loaded(load_stack(arguments.stack_file))
    clusters = {cluster.name: cluster for cluster in bundle.api_servers()}
    wanted = arguments.cluster
    if wanted and wanted not in clusters:
        raise InputError(f"The stack has no cluster '{wanted}'. {choices(wanted, list(clusters))}")
    set_output("utf-8")
    for name in [wanted] if wanted else clusters:
        for manifest in clusters[name].manifests:
            print(f"---\n# cluster: {name}\n{printed_object(manifest.body)}", end="")
    return 0
