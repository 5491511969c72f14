"""The shipped `local` stack through the real engine, provider, KubeRay and Volcano."""

import json
import shutil
import subprocess
from collections import Counter

import pytest
import yaml

from tests.support.pods import uids, workload_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import LOCAL_STACK, eventually, get_json, kubectl

pytestmark = pytest.mark.usefixtures("strict_creates")

NAMESPACE = ("--namespace", "research")
RAY_CLUSTER = "RayCluster local.train.train"
READINESS = "Readiness local.train.train"


@pytest.fixture(scope="module")
def config():
    return yaml.safe_load(LOCAL_STACK.read_text())["config"]


@pytest.fixture(scope="module")
def train(config):
    return config["rayfleet:ray"]["clusters"]["train"]


@pytest.fixture(scope="module")
def project(sandbox, config, tmp_path_factory):
    """Deployed once. Each test edits `config` further, and holds whatever ran before it."""
    project = PulumiProject(tmp_path_factory.mktemp("local"), sandbox.environment(), "local-stack")
    project.set_config(config)
    project.up()
    yield project
    project.destroy()


def pods(sandbox):
    return workload_pods(sandbox, "research", "train")


def scale_as_the_autoscaler_does(sandbox, replicas):
    patch = [{"op": "replace", "path": "/spec/workerGroupSpecs/0/replicas", "value": replicas}]
    arguments = ("--type=json", "--field-manager=ray-autoscaler", "--patch", json.dumps(patch))
    kubectl(sandbox, "patch", "raycluster/train", *NAMESPACE, *arguments)
    eventually(lambda: len(pods(sandbox)) == replicas + 1)


def test_the_gang_is_packed_onto_gpu_nodes_by_the_time_up_returns(project, sandbox):
    placed = Counter(pod["spec"]["nodeName"] for pod in pods(sandbox))

    assert sorted(count for node, count in placed.items() if node.startswith("gpu-")) == [2, 4]
    assert sum(count for node, count in placed.items() if node.startswith("system-")) == 1
    gang = get_json(sandbox, "podgroup/ray-train-pg", *NAMESPACE)["spec"]
    assert (gang["queue"], gang["minMember"]) == ("research", 7)


def test_the_outputs_lead_to_the_real_service_and_token(project, sandbox):
    access = project.outputs()["ray"]["clusters"]["train"]
    token = subprocess.check_output(access["tokenCommand"], shell=True, env=sandbox.environment())
    service = get_json(sandbox, "service/train-head-svc", *NAMESPACE)["spec"]

    assert len(token) >= 32
    assert token.decode() not in json.dumps(project.state())
    assert access["dashboardAddress"] == "http://train-head-svc.research.svc:8265"
    assert service["type"] == "ClusterIP"
    assert {8265, 10001} <= {port["port"] for port in service["ports"]}


def test_a_colleague_with_other_kubeconfig_paths_sees_no_change(project, tmp_path, monkeypatch):
    ours = project.environment["KUBECONFIG"]
    theirs = shutil.copy(ours, tmp_path / "kubeconfig")
    (tmp_path / "empty").touch()
    monkeypatch.setitem(project.environment, "KUBECONFIG", f"{tmp_path / 'empty'}:{theirs}")

    assert project.changes("--refresh") == {}
    assert ours not in json.dumps(project.state())


def test_the_autoscaler_and_pulumi_share_the_worker_group(project, sandbox, config, train):
    scale_as_the_autoscaler_does(sandbox, 9)
    scaled = uids(pods(sandbox))
    assert project.changes() == {}
    assert project.changes("--refresh") == {}

    config["rayfleet:volcano"]["queues"]["research"]["deserved"] = {"gpu": 10}
    train["patch"] = {"metadata": {"annotations": {"owner": "research"}}}
    train["workers"]["gpu"]["max"] = 12
    project.set_config(config)
    assert project.changes() == {
        "Queue local.research": "update",
        RAY_CLUSTER: "update",
        READINESS: "update",
    }
    project.up()

    cluster = get_json(sandbox, "raycluster/train", *NAMESPACE)
    assert cluster["spec"]["workerGroupSpecs"][0]["maxReplicas"] == 12
    eventually(
        lambda: (
            get_json(sandbox, "raycluster/train", *NAMESPACE)["status"]["maxWorkerReplicas"] == 12
        )
    )
    assert uids(pods(sandbox)) == scaled


def test_a_new_version_has_replaced_every_pod_when_up_returns(project, sandbox, config, train):
    before = uids(pods(sandbox))
    train["version"] = "2.59.0"
    project.set_config(config)
    project.up()

    after = pods(sandbox)
    containers = [
        c for p in after for c in p["spec"]["containers"] + p["spec"].get("initContainers", [])
    ]
    assert len(after) == 7
    assert not before & uids(after)
    assert {container["image"] for container in containers} == {
        "rayproject/ray:2.59.0-py312",
        "rayproject/ray:2.59.0-py312-cu128",
    }


def test_a_new_queue_reaches_the_gang(project, sandbox, config, train):
    config["rayfleet:volcano"]["queues"] = {"science": {"deserved": {"gpu": 8}}}
    train["queue"] = "science"
    project.set_config(config)
    project.up()

    assert get_json(sandbox, "podgroup/ray-train-pg", *NAMESPACE)["spec"]["queue"] == "science"
    assert get_json(sandbox, "queue/research") is None


def test_destroy_leaves_nothing(project, sandbox):
    project.destroy()

    assert not project.state().get("resources")
    assert get_json(sandbox, "namespace/research") is None
    ours = ("--all-namespaces", "--selector=app.kubernetes.io/managed-by=rayfleet")
    assert get_json(sandbox, "queues,rayclusters,networkpolicies", *ours) == []
    scheduler = get_json(sandbox, "configmap/volcano-scheduler-configmap", "-n", "volcano-system")
    assert "allocate" in scheduler["data"]["volcano-scheduler.conf"]
