"""Deploys a stack file against Pulumi's mocks, through `rayfleet.deploy` as a user's program does.

The mocks and the charts are stand-ins. The pins hold their answers, so these must not change.
"""

import contextlib
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pulumi
import yaml

import rayfleet
from tests.support.mocks import EchoMocks, registered_by

STACKS = Path(__file__).parent / "stacks"

_OUTPUTS = "test:index:Outputs"
_SECRETS = "rayfleet:secrets"
_AWS_OUTPUTS = ("arn", "name", "endpoint", "latestVersion", "dnsName", "mountName")
_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "things.example.com"},
    "spec": {"versions": []},
}


@dataclass
class Deploy:
    resources: dict
    outputs: dict


class _Answers(EchoMocks):
    """Each late value spells out where it came from."""

    def __init__(self, other_stack, pod_defaults):
        self.other_stack, self.pod_defaults = other_stack, pod_defaults

    def new_resource(self, args):
        def symbol(path):
            return f"${{{args.name}|{path}}}"

        if args.typ == "pulumi:pulumi:StackReference":
            return args.name, {"name": args.inputs["name"], "outputs": self.other_stack}
        if args.typ.startswith("aws:"):
            return symbol("id"), {path: symbol(path) for path in _AWS_OUTPUTS} | {
                "mainRouteTableId": symbol("mainRouteTableId"),
                "certificateAuthority": {"data": symbol("certificateAuthority")},
                "vpcConfig": {"clusterSecurityGroupId": symbol("clusterSecurityGroupId")},
            }
        identity, outputs = super().new_resource(args)
        if args.typ.endswith(":PodDefaults"):
            # As for a workload that the release deployed. tests/e2e has the real resource.
            outputs["edition"] = self.pod_defaults
        if args.typ.endswith(":Password"):
            outputs["value"] = symbol("value")
        if args.typ.endswith("v1:Secret"):
            outputs["metadata"] = outputs["metadata"] | {"resourceVersion": symbol("version")}
        return identity, outputs


def _stand_in_chart(chart):
    folder = Path("stand-ins", chart.name).absolute()
    (folder / "crds").mkdir(parents=True, exist_ok=True)
    metadata = {"apiVersion": "v2", "name": chart.name, "version": chart.version}
    (folder / "Chart.yaml").write_text(yaml.safe_dump(metadata))
    (folder / "crds" / "things.yaml").write_text(yaml.safe_dump(_CRD))
    return folder


def run_program(program, other_stack=None, pod_defaults=0):
    """`other_stack` is the outputs of whichever stack the program refers to."""

    def with_outputs():
        program()
        pulumi.CustomResource(_OUTPUTS, "outputs", pulumi.runtime.get_root_resource().outputs)

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch("rayfleet.sources.charts.chart_archive", _stand_in_chart),
    ):
        resources = registered_by(with_outputs, _Answers(other_stack or {}, pod_defaults))
    (urn,) = (urn for urn, resource in resources.items() if resource.type == _OUTPUTS)
    outputs = resources.pop(urn).inputs
    return Deploy(resources, outputs)


def deploy_stack(text, other_stack=None):
    config = yaml.safe_load(text)["config"]
    if _SECRETS in config:
        config[_SECRETS] = {name: f"value of {name}" for name in config[_SECRETS]}

    def program():
        as_text = {key: json.dumps(value, default=str) for key, value in config.items()}
        pulumi.runtime.set_all_config(as_text, [_SECRETS])
        rayfleet.deploy()

    return run_program(program, other_stack)
