"""The laptop's stack on a real node of its pool's size, with upstream's charts. It is not kind."""

import re
import subprocess

import pytest
import yaml

from tests.support.real_nodes import operators_from_charts, patiently, real_platform
from tests.support.stacks import ROOT


def names_of_containers(platform):
    pods = platform.get("pods", "--all-namespaces")
    return [pod["spec"]["containers"][0]["name"] for pod in pods]


@pytest.mark.long
def test_it_deploys_runs_the_manuals_job_and_is_destroyed(tmp_path):
    config = yaml.safe_load((ROOT / "stacks" / "Pulumi.laptop.yaml").read_text())["config"]
    pools = config["rayfleet:clusters"]["laptop"]["nodePools"]
    sections = {name: config[f"rayfleet:{name}"] for name in ("ray", "volcano")}
    (command,) = re.findall(r"kubectl exec [^`]+", (ROOT / "docs" / "laptop.md").read_text())

    with real_platform(tmp_path, operators_from_charts(), pools) as platform:
        platform.deploy(**sections)
        environment = platform.sandbox.environment()
        output = subprocess.check_output(command, shell=True, env=environment, text=True)
        assert "\n42\n" in output

        platform.project.destroy()
        assert patiently(lambda: names_of_containers(platform) == ["coredns"])
