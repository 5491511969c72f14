"""What the record of the last deploy lets through, on the real engine.

A dynamic resource stands in for the EKS cluster, so that its upgrade can be made to fail.
"""

import pytest

from tests.support.preview import offline_project
from tests.support.runbook import command_blocks, follow

PROGRAM = """
import pulumi
from rayfleet.graph.facts import ClusterFacts
from rayfleet.deployed import Deployed
from rayfleet.kubernetes.revision import Revision

facts = {{"main": ClusterFacts("eks/one", "{version}")}}
gate = Deployed("stack", facts)
group = pulumi.ComponentResource("test:index:Cluster", "main", None, pulumi.ResourceOptions())

def upgrade(_):
    if {fails}:
        raise pulumi.RunError("the upgrade failed")
    return "{version}"

cluster = Revision("cluster", gate.id.apply(upgrade), group)
Deployed("main.kubernetes", facts, after=[cluster])
pulumi.export("version", cluster.value)
"""


@pytest.mark.long
def test_kubernetes_moves_forward_by_one_and_a_failed_upgrade_can_be_reverted(tmp_path):
    project = offline_project(tmp_path)

    def wants(version, fails=False):
        project.write_program(PROGRAM.format(version=version, fails=fails))
        return project

    wants("1.33").up()
    assert 'Deploy version: "1.34" first' in wants("1.35").up(succeeds=False)
    assert project.outputs().get("version", "1.33") == "1.33"

    assert "the upgrade failed" in wants("1.34", fails=True).up(succeeds=False)
    wants("1.33").up()

    assert wants("1.34").changes() == {"Revision cluster": "update"}
    project.up()
    refusal = wants("1.33").run("preview", succeeds=False)
    assert "EKS cannot go back to 1.33" in refusal
    assert "Traceback" not in refusal

    ((override,),) = command_blocks("Upgrade Kubernetes and charts")
    follow([f"{override} --yes"], project.environment, project.folder)
    assert project.outputs() == {"version": "1.33"}
