"""The local-fleet stack on real Karmada, KubeRay and Volcano. The tests follow one another."""

import copy
import json

import pytest
import yaml

from rayfleet.cli.main import main
from rayfleet.load.stack import load_stack
from rayfleet.sandbox.plan import plan_for
from tests.support.fleet import LOCAL_FLEET, Site, fleet_config
from tests.support.manifests import WEB_SETTINGS, web_deployment
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import eventually, kubectl, running_sandbox
from tests.support.strict_creates import refusing_takeovers

SECRET = "correct-horse-battery"
PATIENCE = 180


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    plan = plan_for(load_stack(LOCAL_FLEET).spec)
    contexts = [f"rayfleet-sandbox-{name}" for name in ("karmada", "east", "west")]
    with (
        running_sandbox(tmp_path_factory.mktemp("fleet"), plan) as sandbox,
        refusing_takeovers(sandbox, contexts),
    ):
        yield sandbox


@pytest.fixture(scope="module")
def sites(fleet):
    return [Site(fleet, name, "research") for name in ("karmada", "east", "west")]


@pytest.fixture(scope="module")
def config():
    """The shipped stack, and what it leaves out."""
    config = fleet_config(LOCAL_FLEET)
    task = {"cpu": 1, "memory": "1Gi"}
    job = {"namespace": "research", "queue": "research", "image": "busybox:1.37"}
    config["rayfleet:volcano"]["jobs"] |= {
        # Either member could hold it, and west has more room.
        "roomy": job | {"placement": {}, "tasks": {"a": task, "b": task | {"replicas": 2}}},
        "sweep": job
        | {
            "placement": {"strategy": "aggregated"},
            "tasks": {"trial": task | {"replicas": 3, "minAvailable": 1}},
        },
    }
    clusters = config["rayfleet:ray"]["clusters"]
    clusters["notebooks"]["env"] |= {
        "TOKEN": {"fromConfig": "token"},
        "THEIRS": {"secret": "theirs", "key": "key"},
    }
    clusters["notebooks"]["workers"] = {"spare": {"min": 0, "max": 2}}
    ray = {"version": "2.58.0", "namespace": "research", "placement": {"prefer": ["east"]}}
    ray["head"] = {"cpu": 1, "memory": "2Gi"}
    config["rayfleet:ray"]["jobs"]["nightly"] = ray | {"entrypoint": "true", "schedule": "@yearly"}
    # With no Ray to answer, it never becomes ready.
    service = {"applications": {"app": {"importPath": "serve:app"}}, "wait": False}
    config["rayfleet:ray"]["services"] = {"chat": ray | service}
    placement = {"strategy": "weighted", "weights": {"east": 2, "west": 1}}
    objects = [web_deployment(replicas=3), WEB_SETTINGS]
    config["rayfleet:manifests"] = {
        "web": {"namespace": "research", "placement": placement, "objects": objects}
    }
    return config


@pytest.fixture(scope="module")
def project(fleet, config, tmp_path_factory):
    project = PulumiProject(tmp_path_factory.mktemp("project"), fleet.environment())
    project.run("config", "set", "--secret", "--path", "rayfleet:secrets.token", SECRET)
    project.set_config(config)
    project.run("up", "--yes")
    return project


def workers(site, name):
    cluster = site.get(f"raycluster/{name}")
    return cluster and cluster["spec"]["workerGroupSpecs"][0]["replicas"]


def test_a_push_and_a_pull_member_are_ready(project, sites):
    members = {
        m["metadata"]["name"]: (m["spec"]["syncMode"], c["status"])
        for m in sites[0].get("clusters")
        for c in m["status"]["conditions"]
        if c["type"] == "Ready"
    }

    assert members == {"east": ("Push", "True"), "west": ("Pull", "True")}


def test_a_duplicated_workload_reaches_both_with_its_override(project, sites):
    for site, value in zip(sites[1:], ("elsewhere", "west"), strict=True):
        (head,) = site.get("pods", "--selector=ray.io/cluster=notebooks")
        assert {"name": "SITE", "value": value} in head["spec"]["containers"][0]["env"]
        assert site.get("networkpolicy/notebooks-raycluster")
        assert site.get("secret/notebooks-raycluster")
        assert site.get("priorityclass/urgent")["value"] == 1000


def test_a_divided_workload_splits_by_its_weights(project, sites):
    karmada, east, west = sites
    status = karmada.get("raycluster/etl")["status"]

    assert (workers(east, "etl"), workers(west, "etl")) == (4, 2)
    assert (status["readyWorkerReplicas"], status["placedOn"]) == (6, "east,west")


def test_a_deployment_of_the_manifests_is_divided_and_finds_its_config_map(project, sites):
    def ready():
        found = [site.get("deployment/web") or {} for site in sites[1:]]
        return [one.get("status", {}).get("readyReplicas") for one in found] == [2, 1]

    eventually(ready, timeout=PATIENCE)
    assert [bool(site.get("configmap/web")) for site in sites] == [False, True, True]


def test_an_aggregated_job_stays_together(project, sites):
    def shares():
        jobs = filter(None, (site.get("vcjob/sweep") for site in sites[1:]))
        return [job["spec"]["tasks"][0]["replicas"] for job in jobs]

    assert eventually(shares, timeout=PATIENCE) == [3]


@pytest.mark.parametrize(
    ("job", "selector", "pods"),
    [
        ("rayjob/tune", "rayfleet.io/workload=tune,ray.io/node-type=worker", 4),
        ("vcjob/pretrain", "rayfleet.io/workload=pretrain", 2),
    ],
)
def test_a_gang_lands_whole_on_the_member_with_gpus(project, sites, job, selector, pods):
    _, east, west = sites

    def placed():
        found = west.get("pods", f"--selector={selector}")
        return (
            len(found) == pods and all(p["status"]["phase"] == "Running" for p in found) and found
        )

    for pod in eventually(placed, timeout=PATIENCE):
        gang = pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"]
        assert pod["spec"]["nodeName"].startswith("gpu-")
        assert west.get(f"podgroups.scheduling.volcano.sh/{gang}")["spec"]["queue"] == "research"
    assert east.get(job) is None


def test_a_gang_counts_as_one_replica_and_goes_where_there_is_most_room(project, sites):
    binding = sites[0].get("resourcebinding/roomy-job")["spec"]

    assert binding["clusters"] == [{"name": "west", "replicas": 1}]
    assert binding["replicaRequirements"]["resourceRequest"] == {"cpu": "3", "memory": "3221225472"}


def test_a_preferred_member_gets_a_service_and_a_scheduled_job(project, sites):
    karmada = sites[0]

    def placed(what):
        return karmada.get(what).get("status", {}).get("placedOn") == "east"

    eventually(lambda: placed("rayservice/chat") and placed("raycronjob/nightly"), timeout=PATIENCE)
    on_west = project.outputs()["ray"]["services"]["chat"]["members"]["west"]
    assert "--context rayfleet-sandbox-west" in on_west["portForwardCommand"]


def test_status_comes_back(project, sites):
    karmada = sites[0]

    def reported():
        assert karmada.get("vcjob/pretrain")["status"]["members"] == {"west": "Running"}
        assert karmada.get("rayjob/tune")["status"]["rayClusterName"].startswith("tune-")
        queue = karmada.get("queue/research")["status"]
        assert queue["members"] == {"east": "Open", "west": "Open"}
        return queue["allocated"].get("nvidia.com/gpu") == "8"

    eventually(reported, timeout=PATIENCE)
    for work in karmada.get("works", "--all-namespaces"):
        applied = next(c for c in work["status"]["conditions"] if c["type"] == "Applied")
        assert applied["status"] == "True", applied


def test_a_secret_on_the_control_plane_follows_its_workload(project, sites):
    sites[0].run("create", "secret", "generic", "theirs", "--from-literal=key=value")

    eventually(lambda: all(site.get("secret/theirs") for site in sites[1:]), timeout=PATIENCE)


def test_what_a_members_autoscaler_decides_survives_an_update(project, sites):
    karmada, east, _ = sites
    scale = [{"op": "add", "path": "/spec/workerGroupSpecs/0/replicas", "value": 2}]
    east.run("patch", "raycluster/notebooks", "--type=json", f"--patch={json.dumps(scale)}")
    karmada.run("label", "raycluster/notebooks", "touched=yes")

    eventually(lambda: "touched" in east.get("raycluster/notebooks")["metadata"]["labels"])
    assert workers(east, "notebooks") == 2


def test_an_agent_cannot_write_another_members_work(project, fleet):
    def write(member):
        work = {"apiVersion": "work.karmada.io/v1alpha1", "kind": "Work", "spec": {}}
        work["metadata"] = {"name": "probe", "namespace": f"karmada-es-{member}"}
        user = "--as=system:serviceaccount:karmada-cluster:agent-west"
        arguments = ("create", user, "--dry-run=server", "--filename=-")
        return kubectl(fleet, *arguments, stdin=yaml.safe_dump(work), check=False)

    assert write("west").returncode == 0
    assert "may write only the Works in karmada-es-west" in write("east").stderr


def test_a_second_preview_shows_no_change_and_state_holds_no_secret(project, sites):
    state = json.dumps(project.state())
    tokens = [
        sites[0].get(f"secret/{name}", "--namespace=karmada-cluster")["data"]["token"]
        for name in ("east", "agent-west-token")
    ]

    assert project.changes() == {}
    # Every token's text starts with eyJ.
    assert [text for text in (SECRET, "eyJhbGci", *tokens) if text in state] == []


def test_work_moves_when_a_members_api_server_stops(project, fleet, sites, monkeypatch, capsys):
    karmada, east, west = sites
    monkeypatch.setenv("RAYFLEET_SANDBOX_DIR", str(fleet.folder))
    assert main(["sandbox", "stop", "east"]) == 0

    eventually(lambda: workers(west, "etl") == 6, timeout=PATIENCE)

    stayed = karmada.get("resourcebinding/notebooks-raycluster")["spec"]["clusters"]
    assert sorted(target["name"] for target in stayed) == ["east", "west"]
    assert main(["sandbox", "status"]) == 0
    assert "RayCluster/research/etl" in capsys.readouterr().out
    assert main(["sandbox", "start", "east"]) == 0
    eventually(lambda: not karmada.get("cluster/east")["spec"].get("taints"), timeout=PATIENCE)
    eventually(lambda: east.get("raycluster/etl") is None, timeout=PATIENCE)
    assert east.get("raycluster/notebooks")


def test_removing_a_member_says_what_goes_and_finishes(project, config, sites):
    karmada, east, west = sites
    config = copy.deepcopy(config)
    del config["rayfleet:karmada"]["members"]["east"]
    config["rayfleet:ray"]["clusters"]["etl"]["placement"] = {"strategy": "weighted"}
    config["rayfleet:manifests"]["web"]["placement"] = {"strategy": "weighted"}
    config["rayfleet:ray"]["services"]["chat"]["placement"] = {}
    config["rayfleet:ray"]["jobs"]["nightly"]["placement"] = {}
    config["rayfleet:volcano"]["jobs"]["sweep"]["image"] = "busybox:1.38"
    config["rayfleet:volcano"]["queues"]["research"]["capability"] = {"gpu": 10}
    project.set_config(config)
    job = west.get("vcjob/roomy")["metadata"]["uid"]

    preview, _, _ = project.run("up", "--yes").partition("Updating (")

    deleted = [line for line in preview.splitlines() if line.lstrip().startswith("-")]
    for what in ("RayCluster/research/notebooks on east", "Queue/research on east"):
        assert any(what in line for line in deleted), preview
    assert [member["metadata"]["name"] for member in karmada.get("clusters")] == ["west"]
    assert east.get("rayclusters,vcjob,networkpolicies", "--all-namespaces") == []
    assert east.get("queue/research") is None
    assert west.get("vcjob/roomy")["metadata"]["uid"] == job


def test_edits_reach_the_member(project, sites):
    def edited():
        return "busybox:1.38" in json.dumps((sites[2].get("vcjob/sweep") or {}).get("spec"))

    assert sites[2].get("queue/research")["spec"]["capability"] == {"nvidia.com/gpu": "10"}
    eventually(edited, timeout=PATIENCE)


def test_destroy_finishes_and_leaves_nothing(project, sites):
    karmada, _, west = sites
    project.destroy()

    assert karmada.get("clusters,works,resourcebindings", "--all-namespaces") == []
    assert west.get("rayclusters,rayjobs,vcjob,deployments", "--all-namespaces") == []
    assert west.get("queue/research") is west.get("priorityclass/urgent") is None
