"""Both upgrade strategies, a failed deploy and its revert, through the real engine and operators.

Ray's dashboard is a stand-in. The tests follow one another.
"""

import base64
import copy
import json
import subprocess
from collections import defaultdict
from itertools import takewhile

import psutil
import pytest

from rayfleet.sandbox.processes import kill
from tests.support.pod_history import pod_history
from tests.support.pods import live_pods, uids, workload_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.ray_dashboard import add_stand_in_endpoint, stand_in_dashboard
from tests.support.runbook import command_blocks, follow
from tests.support.sandbox import apply, eventually, get_json, kubectl

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("strict_creates")]

NAMESPACE = "upgrades"
OLD, NEW = "2.58.0", "2.59.0"
COMMON = {
    "version": OLD,
    "namespace": NAMESPACE,
    "head": {"cpu": "100m", "memory": "1Gi"},
    "workers": {"gpu": {"pool": "gpu", "gpu": 1, "replicas": 1}},
}
SERVICE = COMMON | {"applications": {"app": {"importPath": "serve:app"}}}
TOLERANT = {"faultTolerance": {"server": {"storageClass": NAMESPACE}}}
RAY = {
    "operator": {"install": False},
    "clusters": {"anew": COMMON | TOLERANT, "beside": COMMON | {"upgrade": "sideBySide"}},
    "services": {"serve-anew": SERVICE | {"upgrade": "recreate"}, "serve-beside": SERVICE},
}
CLUSTERS = {
    "main": {
        "existing": {"context": "rayfleet-sandbox"},
        "nodePools": {
            "system": {"instanceType": "m7i.xlarge", "min": 2, "max": 2},
            "gpu": {"instanceType": "g6.12xlarge", "max": 4},
        },
        "namespaces": {NAMESPACE: {"create": False}},
    }
}
VOLUME = {
    "apiVersion": "v1",
    "kind": "PersistentVolume",
    "metadata": {"name": NAMESPACE},
    "spec": {
        "storageClassName": NAMESPACE,
        "capacity": {"storage": "8Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": "stand-in", "volumeHandle": NAMESPACE},
    },
}


@pytest.fixture(scope="module")
def project(sandbox, tmp_path_factory):
    project = PulumiProject(tmp_path_factory.mktemp("upgrades"), sandbox.environment(), "upgrades")
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    # On a busy machine, kubectl's first call for the schemas can time out.
    eventually(lambda: apply(sandbox, namespace, VOLUME), timeout=300)
    try:
        for service in RAY["services"]:
            add_stand_in_endpoint(sandbox, service, NAMESPACE)
        with stand_in_dashboard(sandbox):
            deploy(project, RAY)
            yield project
    finally:
        kubectl(sandbox, "delete", f"namespace/{NAMESPACE}", f"pv/{NAMESPACE}")


def deploy(project, ray, **options):
    project.configure(clusters=CLUSTERS, ray=ray)
    return project.up(**options)


def edited(names=None, **settings):
    ray = copy.deepcopy(RAY)
    for key in ("clusters", "services"):
        ray[key] = {n: w | settings if n in (names or [n]) else w for n, w in ray[key].items()}
    return ray


def get(sandbox, what):
    return get_json(sandbox, what, f"--namespace={NAMESPACE}")


def gcs_server(sandbox):
    return uids(live_pods(sandbox, NAMESPACE, "app.kubernetes.io/name=ray-gcs-server"))


def state_of(sandbox):
    clusters = [c for c in get(sandbox, "rayclusters") if "ownerReferences" not in c["metadata"]]
    objects = [*clusters, get(sandbox, "service/beside-active-svc")]
    return {item["metadata"]["name"]: item["spec"] for item in objects}


def test_a_failed_upgrade_leaves_the_old_cluster_in_use_and_a_revert_removes_the_new(
    project, sandbox
):
    before, pods = state_of(sandbox), uids(workload_pods(sandbox, NAMESPACE, "beside"))
    bad = edited(["beside"], image="missing.invalid/ray:1", timeoutSeconds=15)

    output = deploy(project, bad, succeeds=False)

    assert "ImagePullBackOff" in output
    assert "the address has not moved" in output
    assert {name: state_of(sandbox)[name] for name in before} == before
    assert pods < uids(workload_pods(sandbox, NAMESPACE, "beside"))

    deploy(project, RAY)

    assert state_of(sandbox) == before
    assert uids(workload_pods(sandbox, NAMESPACE, "beside")) == pods


def test_a_service_stays_up_through_a_failed_upgrade_and_its_revert(project, sandbox):
    def pods():
        return workload_pods(sandbox, NAMESPACE, "serve-beside")

    before = uids(pods())
    bad = edited(["serve-beside"], image="missing.invalid/ray:1", timeoutSeconds=15)
    with pod_history(sandbox, NAMESPACE) as moments:
        assert "ImagePullBackOff" in deploy(project, bad, succeeds=False)
        assert before < uids(pods())

        deploy(project, RAY)

        status = get(sandbox, "rayservice/serve-beside")["status"]
        assert not status["pendingServiceStatus"].get("rayClusterName")
        eventually(lambda: len(pods()) == 2, timeout=180)

    assert min(running(moment, "serve-beside") for moment in moments) == 2
    assert versions(pods(), "rayfleet.io/workload") == {"serve-beside": {OLD}}


def test_a_change_of_strategy_leaves_the_cluster_no_moment_without_its_pods(project, sandbox):
    with pod_history(sandbox, NAMESPACE) as moments:
        deploy(project, edited(["beside"], upgrade="recreate"))
        assert get(sandbox, "raycluster/beside")
        deploy(project, RAY)

    counts = [running(pods, "beside") for pods in moments]
    assert (min(counts), max(counts)) == (2, 4)
    eventually(lambda: len(workload_pods(sandbox, NAMESPACE, "beside")) == 2)


@pytest.fixture(scope="module")
def upgrade(project, sandbox):
    """The pods after each event of the upgrade, and the GCS server from before it."""
    server = gcs_server(sandbox)
    with pod_history(sandbox, NAMESPACE) as moments:
        deploy(project, edited(version=NEW))
    return moments, server


def versions(pods, label, *, only_ready=False):
    """By the label's value."""
    found = defaultdict(set)
    for pod in pods:
        ready = pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        if (owner := pod["metadata"]["labels"].get(label)) and (ready or not only_ready):
            found[owner].add(pod["spec"]["containers"][0]["image"].split(":")[1].split("-")[0])
    return found


def running(pods, name):
    own = [p for p in pods if p["metadata"]["labels"].get("rayfleet.io/workload") == name]
    return sum(bool(versions([pod], "ray.io/cluster", only_ready=True)) for pod in own)


def test_no_cluster_ever_runs_two_versions(upgrade):
    seen = [versions(pods, "ray.io/cluster", only_ready=True) for pods in upgrade[0]]

    assert {len(each) for moment in seen for each in moment.values()} == {1}


@pytest.mark.parametrize("name", ["anew", "serve-anew"])
def test_recreate_ends_the_old_pods_before_a_new_one_runs(upgrade, name):
    seen = [versions(pods, "rayfleet.io/workload", only_ready=True)[name] for pods in upgrade[0]]

    assert (seen[0], seen[-1]) == ({OLD}, {NEW})
    assert set() in seen
    assert {OLD, NEW} not in seen


@pytest.mark.parametrize("name", ["beside", "serve-beside"])
def test_side_by_side_keeps_the_old_cluster_whole_until_the_new_one_is(upgrade, name):
    counts = [running(pods, name) for pods in upgrade[0]]

    assert (counts[0], min(counts), max(counts)) == (2, 2, 4)


def test_the_address_moved_between_the_new_pods_and_the_end_of_the_old(project, sandbox, upgrade):
    """All objects are in one etcd, so their resource versions are one clock."""
    service = get(sandbox, "service/beside-active-svc")
    pods = workload_pods(sandbox, NAMESPACE, "beside")
    moved = int(service["metadata"]["resourceVersion"])
    *_, then = takewhile(
        lambda pods: all(int(pod["metadata"]["resourceVersion"]) < moved for pod in pods),
        upgrade[0],
    )
    access = project.outputs()["ray"]["clusters"]["beside"]
    cluster = service["spec"]["selector"]["ray.io/cluster"]
    token = subprocess.check_output(access["tokenCommand"], shell=True, env=sandbox.environment())

    assert versions(pods, "ray.io/cluster") == {cluster: {NEW}}
    assert versions(then, "rayfleet.io/workload", only_ready=True)["beside"] == {OLD, NEW}
    assert access["dashboardAddress"] == f"http://beside-active-svc.{NAMESPACE}.svc:8265"
    assert token == base64.b64decode(get(sandbox, f"secret/{cluster}")["data"]["auth_token"])


def test_the_gcs_server_outlives_an_upgrade_and_its_password_stays_secret(
    project, sandbox, upgrade
):
    encoded = get(sandbox, "secret/anew-gcs")["data"]["password"]
    password, state = base64.b64decode(encoded).decode(), json.dumps(project.state())
    (head,) = live_pods(sandbox, NAMESPACE, "ray.io/cluster=anew,ray.io/node-type=head")
    variables = {v["name"]: v for v in head["spec"]["containers"][0]["env"]}

    assert len(upgrade[1]) == 1
    assert gcs_server(sandbox) == upgrade[1]
    assert variables["RAY_REDIS_ADDRESS"]["value"] == f"anew-gcs.{NAMESPACE}.svc:6379"
    assert variables["REDIS_PASSWORD"]["valueFrom"]["secretKeyRef"]["name"] == "anew-gcs"
    assert len(password) == 48
    assert password not in state
    assert encoded not in state


def test_turning_fault_tolerance_off_cleans_up_first_and_leaves_no_finalizer(project, sandbox):
    policy = get(sandbox, "networkpolicy/anew-gcs")["spec"]["ingress"][0]["from"][0]["podSelector"]
    ray = {"operator": RAY["operator"], "clusters": {"anew": COMMON}}
    with pod_history(sandbox, NAMESPACE) as moments:
        deploy(project, ray)

    cleaning = [
        (pod, [p for p in pods if p["metadata"]["name"] == "anew-gcs-0"])
        for pods in moments
        for pod in pods
        if pod["metadata"]["labels"].get("ray.io/node-type") == "redis-cleanup"
    ]
    done, (server,) = next(each for each in cleaning if each[0]["status"]["phase"] == "Succeeded")
    assert "deletionTimestamp" not in server["metadata"]
    assert policy["matchLabels"].items() <= done["metadata"]["labels"].items()
    assert "redis-cleanup" in policy["matchExpressions"][0]["values"]
    assert "finalizers" not in get(sandbox, "raycluster/anew")["metadata"]
    assert get(sandbox, "statefulsets,pvc,rayservices") == []


def test_a_stale_lock_is_recovered_by_the_documented_steps(project, sandbox):
    stuck = COMMON | {"image": "missing.invalid/ray:1"}
    project.configure(
        clusters=CLUSTERS, ray={"operator": RAY["operator"], "clusters": {"anew": stuck}}
    )
    with project.start("up", "--yes", "--skip-preview") as up:
        assert any("Readiness" in line and "updating" in line for line in up.stdout)
        kill([psutil.Process(up.pid)])
    good = {"operator": RAY["operator"], "clusters": {"anew": COMMON}}
    assert "the stack is currently locked" in deploy(project, good, succeeds=False)

    (steps,) = command_blocks("A stale lock")
    follow(steps, project.environment, project.folder)

    pods = workload_pods(sandbox, NAMESPACE, "anew")
    assert [pod["status"]["phase"] for pod in pods] == ["Running"] * 2
    assert not project.state().get("pending_operations")
