"""The wait for a Pod Identity association, on the real engine. A stand-in is the association."""

from tests.support.preview import offline_project

PROGRAM = """
import pulumi
from pulumi import dynamic
from rayfleet.aws import propagation

class StandIn(dynamic.ResourceProvider):
    def create(self, props):
        return dynamic.CreateResult(props["name"], props)

class Association(dynamic.Resource):
    pass

propagation._SECONDS = 1
options = pulumi.ResourceOptions(replace_on_changes=["name"])
association = Association(StandIn(), "association", {{"name": "{name}"}}, options)
propagation.Propagation("wait", association, pulumi.ResourceOptions())
"""


def test_it_waits_again_only_for_a_new_association(tmp_path):
    project = offline_project(tmp_path, PROGRAM.format(name="a-1"))
    project.up()

    assert project.changes() == {}
    project.write_program(PROGRAM.format(name="a-2"))
    assert project.changes()["Propagation wait"] == "replace"
    project.destroy()
