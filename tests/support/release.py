"""Deploys with the code of the release, which is taken from git's history."""

import io
import subprocess
import tarfile
from contextlib import contextmanager

import pytest
import yaml

from tests.release.deploys import STACKS
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import get_json
from tests.support.stacks import ROOT

RELEASE = "e62be2b603a593eeec3c2144a7228bad0f878ac6"

_PROGRAM = """
import pulumi, rayfleet
pulumi.log.info(f"rayfleet is {rayfleet.__file__}")
rayfleet.deploy()
"""


def released_code(folder):
    """A folder for PYTHONPATH."""
    git = ("git", "-C", ROOT)
    if subprocess.run([*git, "cat-file", "-e", RELEASE], capture_output=True).returncode:
        pytest.skip(f"needs commit {RELEASE}: in a shallow clone, run `git fetch --unshallow`")
    archive = subprocess.check_output([*git, "archive", RELEASE, "components"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder / "components"


def released_stack(name):
    return STACKS / f"Pulumi.{name}.yaml"


@contextmanager
def deployed_by_release(sandbox, name, code, folder):
    """A project whose stack `code` deployed. Its further commands run today's code."""
    today = sandbox.environment()
    project = PulumiProject(folder, today | {"PYTHONPATH": str(code)}, f"old-{name}", _PROGRAM)
    project.set_config(yaml.safe_load(released_stack(name).read_text())["config"])
    try:
        assert f"rayfleet is {code}" in project.up()
        project.environment = today
        yield project
    finally:
        if project.state().get("resources"):
            project.destroy()
        project.run("stack", "rm", "--yes")


def running_pods(sandbox, contexts):
    """The uid of each running pod of the stacks' workloads, by cluster and name."""
    where = ("--namespace=research", "--field-selector=status.phase=Running")
    return {
        (context, pod["metadata"]["name"]): pod["metadata"]["uid"]
        for context in contexts
        for pod in get_json(sandbox, "pods", f"--context={context}", *where)
        if "deletionTimestamp" not in pod["metadata"]
        and {"ray.io/node-type", "volcano.sh/job-name"} & pod["metadata"]["labels"].keys()
    }
