"""`rayfleet import`: prints a stack file that takes over the given objects as they run."""

import argparse
import sys
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rayfleet.cli.streams import set_output
from rayfleet.errors import InputError
from rayfleet.importing.inputs import Options
from rayfleet.importing.notes import Notes
from rayfleet.importing.stack_file import stack_file
from rayfleet.load.inputs import read_inputs
from rayfleet.spec.problems import problems_in
from rayfleet.spec.ray.version import RayVersion
from rayfleet.spec.values import Name

_NO_CONTEXT = "my-cluster"
_OPTIONS: dict[str, Any] = {"cluster": Name, "namespace": Name, "ray-version": RayVersion | None}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="manifests, a folder, or - for standard input")
    add("--context", help="the kubeconfig context of the cluster that the objects run on")
    add("--cluster", default="main", help="the cluster's name in the stack file (default: main)")
    add("-n", "--namespace", default="default", help="for objects that name none")
    add("--ray-version", metavar="VERSION", help="for Ray objects whose spec and images state none")


def run(arguments: argparse.Namespace) -> int:
    for option, kind in _OPTIONS.items():
        try:
            TypeAdapter(kind).validate_python(getattr(arguments, option.replace("-", "_")))
        except ValidationError as error:
            raise InputError(f"--{option}: {problems_in(error)[0]}") from None
    inputs, notes = read_inputs(arguments.paths, verb="import"), Notes()
    for file in (*inputs.skipped, *(stack.file for stack in inputs.stacks)):
        notes.add("Left out, since these files hold no Kubernetes object", file)
    documents = []
    for manifests in inputs.manifests:
        if manifests.scheduler_config:
            notes.add("Left out, since it stays Volcano's owner's", manifests.scheduler_config.file)
        elif manifests.is_patch:
            why = "Left out, since these are patches. Import the output of `kustomize build`"
            notes.add(why, manifests.objects[0].file, is_loss=True)
        else:
            documents += manifests.objects
    if not documents:
        raise InputError(
            f"{', '.join(arguments.paths)}: no Kubernetes object to import. Give manifests, or "
            "the output of `kubectl get -o yaml`."
        )
    if not arguments.context:
        notes.add(f"Replace {_NO_CONTEXT} by the kubeconfig context of the cluster")
    context = arguments.context or _NO_CONTEXT
    options = Options(arguments.cluster, context, arguments.namespace, arguments.ray_version)
    text = stack_file(documents, options, notes)
    set_output("utf-8")
    print(text, end="")
    for paragraph in notes.paragraphs():
        print(paragraph, file=sys.stderr)
    return int(notes.has_loss)
