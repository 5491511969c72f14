"""New pod defaults reach what the release deployed only with a restart.

The engine, the provider, the API server, KubeRay and Volcano are real. The tests run in order.
"""

import copy

import pytest

from tests.support.pods import live_pods, uids, workload_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.release import released_code
from tests.support.sandbox import eventually, get_json

pytestmark = pytest.mark.usefixtures("strict_creates")

NAMESPACE = "editions"
RAY = {"version": "2.58.0", "namespace": NAMESPACE, "head": {"cpu": "100m", "memory": "2Gi"}}
SMALL = {"cpu": "100m", "memory": "1Gi"}
CLUSTER = RAY | {"workers": {"w": SMALL | {"replicas": 1}}}
TASK = SMALL | {"command": ["sleep", "infinity"]}
SECTIONS = {
    "ray": {
        "operator": {"install": False},
        "clusters": {
            "edited": CLUSTER,
            "chosen": copy.deepcopy(CLUSTER),
            "beside": RAY | {"upgrade": "sideBySide"},
        },
        "jobs": {
            "once": RAY | {"entrypoint": "true"},
            "yearly": RAY | {"entrypoint": "true", "schedule": "@yearly"},
        },
        "services": {
            "serve": copy.deepcopy(CLUSTER)
            | {"image": "example.com/app:1", "wait": False}
            | {"applications": {"app": {"importPath": "app:app"}}}
        },
    },
    "volcano": {
        "operator": {"install": False},
        "jobs": {"batch": {"namespace": NAMESPACE, "image": "busybox:1", "tasks": {"t": TASK}}},
    },
}
POD_COUNTS = {"edited": 2, "chosen": 2, "beside": 1, "once": 2, "serve": 2, "batch": 1}
OBJECTS = "rayclusters,rayjobs,raycronjobs,rayservices,jobs.batch.volcano.sh"


def deployed(sandbox):
    """The uids of the pods, and the uid and pod templates of each object."""
    objects = get_json(sandbox, OBJECTS, "--namespace", NAMESPACE)
    pods = live_pods(sandbox, NAMESPACE, "rayfleet.io/workload")
    return uids(pods), {one["metadata"]["uid"]: one["spec"] for one in objects}


def hides_gpus(pod):
    return {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"} in (
        pod["spec"]["containers"][0].get("env", [])
    )


@pytest.fixture(scope="module")
def sections():
    return copy.deepcopy(SECTIONS)


@pytest.fixture(scope="module")
def project(sandbox, sections, tmp_path_factory):
    today = sandbox.environment()
    release = {"PYTHONPATH": str(released_code(tmp_path_factory.mktemp("release")))}
    project = PulumiProject(tmp_path_factory.mktemp("editions"), today | release, "editions")
    project.configure(**sections)
    try:
        project.up()
        project.environment = today
        for name, count in POD_COUNTS.items():
            eventually(lambda n=name, c=count: len(workload_pods(sandbox, NAMESPACE, n)) == c)
        yield project
    finally:
        project.destroy()


def test_the_upgrade_changes_no_workload_and_no_pod(project, sandbox):
    before = deployed(sandbox)
    assert not any(map(hides_gpus, live_pods(sandbox, NAMESPACE, "rayfleet.io/workload")))

    changes = project.changes()
    project.up()

    assert [name for name in changes if name.split()[0].startswith(("Ray", "Job"))] == []
    assert set(changes.values()) == {"create"}
    assert deployed(sandbox) == before


def test_they_come_with_a_restart_or_by_choice_and_not_with_a_new_size(project, sandbox, sections):
    def pods(name):
        return workload_pods(sandbox, NAMESPACE, name)

    before = {name: uids(pods(name)) for name in POD_COUNTS}
    clusters = sections["ray"]["clusters"]
    clusters["edited"]["workers"]["w"]["replicas"] = 2
    clusters["chosen"]["podDefaults"] = 1
    clusters["beside"]["env"] = sections["volcano"]["jobs"]["batch"]["env"] = {"A": "b"}
    sections["ray"]["jobs"]["yearly"]["env"] = {"A": "b"}
    clusters["new"] = RAY
    project.configure(**sections)
    project.run("up", "--yes")

    assert before["edited"] < uids(pods("edited"))
    assert not any(map(hides_gpus, pods("edited")))
    for name in ("once", "serve"):
        assert uids(pods(name)) == before[name]
    for name in ("chosen", "beside", "batch", "new"):
        eventually(lambda name=name: pods(name) and all(map(hides_gpus, pods(name))))
    assert "void" in str(get_json(sandbox, "raycronjob/yearly", "--namespace", NAMESPACE)["spec"])
    assert project.changes() == {}


def test_an_edit_in_place_brings_them_and_dropping_the_choice_restarts_nothing(
    project, sandbox, sections
):
    chosen = uids(workload_pods(sandbox, NAMESPACE, "chosen"))
    sections["ray"]["clusters"]["edited"]["env"] = {"A": "b"}
    del sections["ray"]["clusters"]["chosen"]["podDefaults"]
    project.configure(**sections)
    project.up()

    pods = workload_pods(sandbox, NAMESPACE, "edited")
    assert [hides_gpus(pod) for pod in pods] == [True] * 3
    assert uids(workload_pods(sandbox, NAMESPACE, "chosen")) == chosen
