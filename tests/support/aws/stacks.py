"""Stacks on EKS for tests, and what they register against Pulumi's mocks."""

import contextlib
import tempfile
from functools import cache
from pathlib import Path

import yaml

from rayfleet.graph.loaded import render_loaded
from tests.support.aws.charts import with_stand_in_charts
from tests.support.mocks import EchoMocks, register_stack, registered_by
from tests.support.monitoring import symbolic_answers
from tests.support.stacks import ROOT, config_in, config_of, data, load_text

SHIPPED = {name: ROOT / "stacks" / f"Pulumi.{name}.yaml" for name in ("dev", "staging", "prod")}
# With every option that the shipped stacks leave out.
ALL_STACKS = SHIPPED | {
    "options": ROOT / "tests" / "stacks" / "Pulumi.aws-options.yaml",
    "karpenter": ROOT / "tests" / "stacks" / "Pulumi.karpenter.yaml",
}

BOOTSTRAP = ROOT / "stacks" / "Pulumi.bootstrap.yaml"

ADMIN = "arn:aws:iam::111122223333:role/platform"
EKS = {"region": "us-east-1", "version": "1.35", "adminRoles": [ADMIN]}
SYSTEM = {"instanceType": "m7i.xlarge", "min": 2, "max": 3}


def eks_clusters(pools="{}", eks="{}", **settings):
    pools, eks = (data(part) if isinstance(part, str) else part for part in (pools, eks))
    return {"main": {"eks": EKS | eks, "nodePools": {"system": SYSTEM} | pools, **settings}}


def stack_config(name):
    return config_in((ALL_STACKS | {"bootstrap": BOOTSTRAP})[name])


def load_config(config):
    return load_text(yaml.safe_dump({"config": config}))


def aws_resources(**sections):
    bundle = render_loaded(load_config(config_of(**sections)))
    return {r.name: r for region in bundle.aws.values() for r in region.resources}


class SymbolicMocks(EchoMocks):
    """Answers each output with `${name|path}`, so that it can be told where it came from."""

    def new_resource(self, args):
        if not args.typ.startswith("aws:"):
            identity, outputs = super().new_resource(args)
            return identity, outputs | symbolic_answers(args)

        def symbol(path):
            return f"${{{args.name}|{path}}}"

        paths = ("arn", "name", "endpoint", "latestVersion", "dnsName", "mountName")
        paths += ("mainRouteTableId",)
        return symbol("id"), {path: symbol(path) for path in paths} | {
            "certificateAuthority": {"data": symbol("certificateAuthority.data")},
            "vpcConfig": {"clusterSecurityGroupId": symbol("vpcConfig.clusterSecurityGroupId")},
        }


def registered(config, answers=None):
    """The stack's bundle and, by URN, what it registers, both with stand-in charts."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        stack = load_config(with_stand_in_charts(config, Path(folder)))
        secrets = {name: f"value of {name}" for name in stack.spec.secrets}
        resources = registered_by(
            lambda: register_stack(stack.spec, secrets), answers or SymbolicMocks()
        )
    return render_loaded(stack), resources


@cache
def registered_stack(name):
    return registered(stack_config(name))
