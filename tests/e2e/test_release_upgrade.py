"""Stacks that the release deployed, upgraded to today's code on the real engine and operators.

An upgrade may add resources and update some in place. It replaces or deletes none, and restarts
no pod of a workload.
"""

from collections import Counter

import pytest

import rayfleet
from rayfleet.load.stack import load_stack
from rayfleet.sandbox.plan import plan_for
from tests.support.release import deployed_by_release, released_code, released_stack, running_pods
from tests.support.sandbox import eventually, get_json, running_sandbox

PATIENCE = 180
OURS = (
    "namespaces,queues,rayclusters,rayjobs,networkpolicies",
    "--all-namespaces",
    "--selector=app.kubernetes.io/managed-by=rayfleet",
)


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    return released_code(tmp_path_factory.mktemp("release"))


def upgrade_and_destroy(project, sandbox, contexts, pod_count):
    def all_pods():
        pods = running_pods(sandbox, contexts)
        assert len(pods) == pod_count
        return pods

    before = eventually(all_pods, timeout=PATIENCE)

    changes = project.changes()
    print(f"{len(project.state()['resources'])} resources: {Counter(changes.values())} {changes}")
    assert {name: step for name, step in changes.items() if step not in ("create", "update")} == {}
    assert f"rayfleet is {rayfleet.__file__}" in project.up()
    assert project.changes() == {}
    assert running_pods(sandbox, contexts) == before

    project.destroy()
    assert not project.state().get("resources")
    eventually(lambda: not any(get_json(sandbox, *OURS, f"--context={c}") for c in contexts))
    assert running_pods(sandbox, contexts) == {}


def test_local(code, sandbox, tmp_path):
    with deployed_by_release(sandbox, "local", code, tmp_path) as project:
        upgrade_and_destroy(project, sandbox, ["rayfleet-sandbox"], pod_count=7)


@pytest.mark.long
def test_local_fleet(code, tmp_path):
    plan = plan_for(load_stack(released_stack("local-fleet")).spec)
    members = ["rayfleet-sandbox-east", "rayfleet-sandbox-west"]
    with (
        running_sandbox(tmp_path / "sandbox", plan) as fleet,
        deployed_by_release(fleet, "local-fleet", code, tmp_path / "project") as project,
    ):
        upgrade_and_destroy(project, fleet, members, pod_count=17)
