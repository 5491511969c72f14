"""A platform that was made with kubectl is imported and adopted as it runs, on both engines.

The operators are real. Ray's dashboard is a stand-in.
"""

import json
from contextlib import contextmanager
from copy import deepcopy
from uuid import uuid4

import pytest

from rayfleet.cli.main import main
from tests.support.adoption import RUNNING, run_import, running_objects
from tests.support.engines import current_engine
from tests.support.pulumi_cli import PulumiProject
from tests.support.ray_dashboard import stand_in_dashboard
from tests.support.rules import policy_pack
from tests.support.sandbox import eventually, get_json, kubectl

NAMESPACE = "legacy"
PODS = 14
OBJECTS = running_objects()
IN_NAMESPACE = f"--namespace={NAMESPACE}"


def live_objects(sandbox):
    objects = get_json(sandbox, f"--filename={RUNNING}", "--show-managed-fields")
    objects = [objects] if isinstance(objects, dict) else objects
    return {f"{one['kind']}/{one['metadata']['name']}": one for one in objects}


def running_pods(sandbox):
    pods = get_json(sandbox, "pods", IN_NAMESPACE, "--field-selector=status.phase=Running")
    return {
        pod["metadata"]["name"]: pod["metadata"]["uid"]
        for pod in pods
        if "deletionTimestamp" not in pod["metadata"]
    }


def pods_once(sandbox, count):
    return eventually(lambda: len(pods := running_pods(sandbox)) == count and pods, timeout=240)


def written_by_pulumi(sandbox):
    return {
        name
        for name, body in live_objects(sandbox).items()
        if any(one["manager"].startswith("pulumi") for one in body["metadata"]["managedFields"])
    }


@contextmanager
def made_with_kubectl(sandbox):
    def applied():
        # Volcano refuses a job until its queue is open.
        return kubectl(sandbox, "apply", f"--filename={RUNNING}", check=False).returncode == 0

    kubectl(sandbox, "create", "namespace", NAMESPACE)
    try:
        with stand_in_dashboard(sandbox):
            eventually(applied)
            yield
    finally:
        kubectl(sandbox, "delete", f"--filename={RUNNING}", "--ignore-not-found", check=False)
        kubectl(sandbox, "delete", "namespace", NAMESPACE, check=False)


@pytest.fixture(params=["oldest", pytest.param("current", marks=pytest.mark.long)])
def project(request, sandbox, tmp_path):
    variables = sandbox.environment() | {"PULUMI_DEBUG_COMMANDS": "true"}
    if request.param == "current":
        variables = current_engine(tmp_path / "engine")(variables)
    with made_with_kubectl(sandbox):
        project = PulumiProject(tmp_path / "project", variables, f"adopt-{uuid4().hex[:8]}")
        yield project
        project.destroy()


def imported_config(sandbox, folder):
    kinds = "rayclusters,rayjobs,rayservices,vcjob,deployments,services,configmaps,serviceaccounts"
    names = [name for name in OBJECTS if name.startswith(("Queue/", "PriorityClass/"))]
    listings = [(kinds, IN_NAMESPACE), names, ("nodes",)]
    texts = [kubectl(sandbox, "get", *one, "--output=yaml").stdout for one in listings]
    (dump := folder / "live.yaml").write_text("---\n".join(texts))
    result = run_import(dump)
    assert result.status == 0, result.notes
    return result.config


def live_impacts(project, sandbox, monkeypatch, capsys):
    monkeypatch.setenv("KUBECONFIG", sandbox.environment()["KUBECONFIG"])
    return impacts_of(capsys, "--live", project.stack_file)


def previewed_impacts(project, capsys):
    """With the same file on both sides, all that the diff knows comes from the events."""
    events = project.folder / "events.jsonl"
    project.run("preview", "--event-log", events)
    return impacts_of(capsys, project.stack_file, project.stack_file, "--events", events)


def impacts_of(capsys, *arguments):
    main(["diff", *map(str, arguments), "--format", "json"])
    (report,) = json.loads(capsys.readouterr().out)["stacks"]
    return {(one["level"], one["effect"], one["subject"]) for one in report["impacts"]}


def test_adopt_edit_hand_back_and_destroy(project, sandbox, monkeypatch, capsys):
    pods, objects = pods_once(sandbox, PODS), live_objects(sandbox)
    config = imported_config(sandbox, project.folder)
    clusters = config["rayfleet:ray"]["clusters"]
    project.set_config(config)
    impacts = live_impacts(project, sandbox, monkeypatch, capsys)
    assert [one[:2] for one in impacts] == [("safe", "adopts")] * len(OBJECTS)

    project.run("up", "--yes")

    resources = project.state()["resources"]
    owned = [one for one in resources if one["type"].startswith("kubernetes:")]
    owned = [one for one in owned if not one.get("external")]
    assert len(OBJECTS) == 15
    assert [one.get("importID") for one in owned] == [one["id"] for one in owned]
    assert len(owned) == len(OBJECTS)
    assert written_by_pulumi(sandbox) == set()
    project.run("preview", "--expect-no-changes")
    assert running_pods(sandbox) == pods

    clusters["strict"]["workers"]["small"]["replicas"] = 2
    clusters["old"]["handBack"] = True
    project.set_config(config)
    project.up()

    assert pods_once(sandbox, PODS + 1).items() >= pods.items()
    assert written_by_pulumi(sandbox) == {"RayCluster/strict"}
    project.destroy()

    kept = live_objects(sandbox)
    assert list(kept) == ["RayCluster/old"]
    assert kept["RayCluster/old"]["metadata"]["uid"] == objects["RayCluster/old"]["metadata"]["uid"]
    assert pods_once(sandbox, 1).items() <= pods.items()
    assert get_json(sandbox, f"namespace/{NAMESPACE}")["status"]["phase"] == "Active"
    assert get_json(sandbox, "crd/rayclusters.ray.io") and get_json(sandbox, "queue/default")


def add_annotation(entry):
    if "objects" in entry:
        entry["objects"][0]["metadata"].setdefault("annotations", {})["edited"] = "yes"
    else:
        metadata = entry.setdefault("patch", {}).setdefault("metadata", {})
        metadata["annotations"] = {"edited": "yes"}


def as_our_own(entry):
    for key in ("adopted", "omit", "listOrder"):
        entry.pop(key, None)


@pytest.mark.long
def test_what_is_said_before_and_after_an_adoption(project, sandbox, monkeypatch, capsys):
    pods_once(sandbox, PODS)
    config = imported_config(sandbox, project.folder)
    own, edited = deepcopy(config), deepcopy(config)
    del own["rayfleet:clusters"]["main"]["namespaces"]
    as_our_own(own["rayfleet:ray"]["services"]["rank"])
    project.set_config(own)
    assert live_impacts(project, sandbox, monkeypatch, capsys) >= {
        ("disruptive", "claims", f"Namespace/{NAMESPACE}"),
        ("disruptive", "cuts-access", f"NetworkPolicy/{NAMESPACE}/rank-rayservice"),
    }

    edited["rayfleet:ray"]["clusters"]["strict"]["head"]["memory"] = "2Gi"
    project.set_config(edited)
    refusal = project.up(succeeds=False)
    assert "RayCluster/legacy/strict cannot be adopted" in refusal
    assert "resources.limits.memory" in refusal

    project.set_config(config)
    assert previewed_impacts(project, capsys) == set()
    project.up()
    kubectl(sandbox, "label", "queue/legacy-batch", "owner=other", "--overwrite")
    output = project.run("preview", "--policy-pack", policy_pack("baseline", project.folder))
    assert "Queue/legacy-batch was changed on the cluster" in output


@pytest.mark.long
def test_the_first_edit_of_every_object_and_the_later_ones(project, sandbox, capsys):
    pods, objects = pods_once(sandbox, PODS), live_objects(sandbox)
    config = imported_config(sandbox, project.folder)
    ray, volcano = config["rayfleet:ray"], config["rayfleet:volcano"]
    project.set_config(config)
    project.up()

    def replaced():
        now = live_objects(sandbox)
        return {n for n in objects if now[n]["metadata"]["uid"] != objects[n]["metadata"]["uid"]}

    volcano["jobs"]["index"]["image"] = "registry.example.com/index:2"
    sections = [ray[key] for key in ("clusters", "jobs", "services")]
    sections += (volcano[key] for key in ("jobs", "queues", "priorityClasses"))
    for section in (*sections, config["rayfleet:manifests"]):
        for entry in section.values():
            add_annotation(entry)
    project.set_config(config)
    impacts = previewed_impacts(project, capsys)
    project.up()

    assert replaced() == {"Job/index"}
    assert written_by_pulumi(sandbox) == set(OBJECTS)
    assert {name for name, _ in pods.items() - pods_once(sandbox, PODS).items()} == {"index-main-0"}

    # kubectl set this field, so its removal needs the takeover of kubectl's fields.
    del volcano["queues"]["legacy-train"]["capability"]
    ray["jobs"]["tune"]["entrypoint"] = "python tune.py --trials 8"
    as_our_own(ray["clusters"]["elastic"])
    project.set_config(config)
    project.run("up", "--yes")

    assert replaced() == {"Job/index", "RayJob/tune"}
    now, kept = live_objects(sandbox), pods.items() & running_pods(sandbox).items()
    assert "capability" not in now["Queue/legacy-train"]["spec"]
    assert now["RayCluster/elastic"]["spec"]["authOptions"] == {"mode": "token"}
    assert get_json(sandbox, "networkpolicy/elastic-raycluster", IN_NAMESPACE)
    assert not any(name.startswith("elastic") for name, _ in kept)
    project.run("preview", "--expect-no-changes")
    grave = {one for one in impacts if one[0] == "disruptive"}
    assert grave == {("disruptive", "reruns-job", f"Job/{NAMESPACE}/index")}
