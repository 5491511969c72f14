"""Previews a stack on the real engine and Kubernetes provider, with no credentials or network.

The AWS plugin and the charts are stand-ins, so this proves the graph and the policies only.
"""

import os
import shlex
import sys
from importlib.metadata import version
from pathlib import Path

from rayfleet.sandbox import environment
from rayfleet.sandbox.programs.locate import program_paths
from tests.support.aws.charts import with_stand_in_charts
from tests.support.pulumi_cli import PulumiProject
from tests.support.stacks import config_in


def offline_project(folder, program=None):
    """A project whose AWS plugin is the stand-in. No cluster is running."""
    home = folder / "home"
    environment.prepare(home, program_paths(environment.PROGRAMS))
    ambient = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    variables = environment.for_subprocess(home, ambient) | {"AWS_EC2_METADATA_DISABLED": "true"}
    plugins = Path(variables["PULUMI_HOME"], "plugins")
    plugin = plugins / f"resource-aws-v{version('pulumi-aws')}" / "pulumi-resource-aws"
    plugin.parent.mkdir(parents=True)
    command = [sys.executable, str(Path(__file__).parent / "aws" / "plugin.py")]
    plugin.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    plugin.chmod(0o755)
    return PulumiProject(folder / "project", variables, program=program)


def stack_project(stack, folder):
    """`stack` is a stack file's path, or its config."""
    config = config_in(stack) if isinstance(stack, Path) else stack
    project = offline_project(folder)
    project.set_config(with_stand_in_charts(config, folder / "charts"))
    return project


def preview_stack(stack, folder, policy_packs=(), *arguments, succeeds=True):
    """What `pulumi preview` printed. `policy_packs` are folders."""
    packs = [word for pack in policy_packs for word in ("--policy-pack", str(pack))]
    return stack_project(stack, folder).run("preview", *packs, *arguments, succeeds=succeeds)
