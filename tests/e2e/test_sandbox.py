"""What the shared sandbox offers to other tests."""

import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path

import pytest
import yaml

from rayfleet.sandbox import config_mirror, status
from rayfleet.sandbox.plan import CONTEXT
from rayfleet.sandbox.programs.crds import crd_folder, karpenter_crd_folder, kueue_crd_folder
from tests.support.sandbox import apply, eventually, get_json, kubectl, local_plan

NAMESPACE = "sandbox-test"
UPSTREAM = Path(__file__).parents[3] / "shared" / "upstream"


@pytest.fixture(scope="module", autouse=True)
def namespace(sandbox):
    kubectl(sandbox, "create", "namespace", NAMESPACE)
    eventually(lambda: get_json(sandbox, "serviceaccount/default", "-n", NAMESPACE))
    yield
    kubectl(sandbox, "delete", "namespace", NAMESPACE)


def manifest(api_version, kind, name, spec, **metadata):
    metadata = {"name": name, "namespace": NAMESPACE, **metadata}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def pod_spec(image="example", **fields):
    return {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}], **fields}


def wait_for(sandbox, name, path, value):
    kubectl(sandbox, "wait", "-n", NAMESPACE, name, f"--for=jsonpath={{{path}}}={value}")
    return get_json(sandbox, name, "-n", NAMESPACE)


def test_every_socket_is_on_loopback(sandbox):
    connections = [
        connection
        for record in sandbox.processes.records()
        for connection in record.find().net_connections("inet")
    ]
    assert sandbox.cluster().port("vc-scheduler") in {c.laddr.port for c in connections}
    for connection in connections:
        for address in filter(None, (connection.laddr, connection.raddr)):
            assert ip_address(address.ip).is_loopback, connection


def without_descriptions(data):
    if isinstance(data, list):
        return [without_descriptions(item) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: without_descriptions(value)
        for key, value in data.items()
        if not (key == "description" and isinstance(value, str))
    }


@pytest.mark.skipif(not UPSTREAM.exists(), reason="needs the published CRDs in ../shared/upstream")
@pytest.mark.parametrize(
    ("folder", "projects"), [(crd_folder, ("kuberay", "volcano")), (kueue_crd_folder, ("kueue",))]
)
def test_generated_crds_equal_the_published_ones(folder, projects):
    published = [path for name in projects for path in UPSTREAM.glob(f"{name}/crds/*.yaml")]
    assert {path.stem for path in published} == {path.stem for path in folder().glob("*.json")}
    for path in published:
        theirs = yaml.load(path.read_bytes(), yaml.CSafeLoader)["spec"]
        ours = json.loads((folder() / f"{path.stem}.json").read_bytes())["spec"]
        same = without_descriptions(ours) == without_descriptions(theirs)
        assert same, path.name


def differences(ours, theirs, path=()):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours.keys() | theirs.keys():
            yield from differences(ours.get(key), theirs.get(key), (*path, key))
    elif ours != theirs:
        yield path, ours


@pytest.mark.skipif(not UPSTREAM.exists(), reason="needs the published CRDs in ../shared/upstream")
def test_karpenters_published_crds_add_only_limits_on_values():
    """Upstream edits them after generating them. It also loosens a NodeClaim's conditions."""
    limits = ("pattern", "enum", "minLength", "maxLength", "maxProperties")
    generated = sorted(karpenter_crd_folder().glob("*.json"))
    assert len(generated) == 4
    for path in generated:
        published = UPSTREAM / "karpenter" / "crds" / f"{path.stem}.yaml"
        (theirs,) = yaml.load(published.read_bytes(), yaml.CSafeLoader)["spec"]["versions"]
        (ours,) = json.loads(path.read_bytes())["spec"]["versions"]
        for where, value in differences(*map(without_descriptions, (ours, theirs))):
            is_left_out = value is None and where[-1] in (*limits, "x-kubernetes-validations")
            assert is_left_out or "conditions" in where, (path.name, where)


def test_rbac_is_enforced(sandbox):
    assert kubectl(sandbox, "auth", "can-i", "get", "pods", "--as=x", check=False).stdout == "no\n"


def test_a_pod_runs_until_it_is_annotated(sandbox):
    before = [
        {"name": "once", "image": "x"},
        {"name": "s", "image": "x", "restartPolicy": "Always"},
    ]
    apply(sandbox, manifest("v1", "Pod", "plain", pod_spec(initContainers=before)))
    running = wait_for(sandbox, "pod/plain", ".status.phase", "Running")["status"]
    assert ip_address(running["podIP"]).is_loopback
    states = [list(container["state"]) for container in running["initContainerStatuses"]]
    assert states == [["terminated"], ["running"]]

    kubectl(sandbox, "annotate", "-n", NAMESPACE, "pod/plain", "rayfleet.sandbox/exit-code=3")
    failed = wait_for(sandbox, "pod/plain", ".status.phase", "Failed")["status"]
    assert failed["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3


def test_a_missing_image_waits_until_it_is_corrected(sandbox):
    apply(sandbox, manifest("v1", "Pod", "typo", pod_spec("missing.invalid/ray")))
    reason = ".status.containerStatuses[0].state.waiting.reason"
    assert wait_for(sandbox, "pod/typo", reason, "ImagePullBackOff")["status"]["phase"] == "Pending"
    kubectl(sandbox, "set", "image", "-n", NAMESPACE, "pod/typo", "main=example")
    corrected = wait_for(sandbox, "pod/typo", ".status.phase", "Running")
    assert list(corrected["status"]["containerStatuses"][0]["state"]) == ["running"]


def test_jobs_finish(sandbox):
    brief = {"metadata": {"annotations": {"rayfleet.sandbox/run-for": "2s"}}, "spec": pod_spec()}
    tasks = [{"name": "task", "replicas": 2, "template": brief}]
    apply(
        sandbox,
        manifest("batch/v1", "Job", "hook", {"template": {"spec": pod_spec()}}),
        manifest("batch.volcano.sh/v1alpha1", "Job", "gang", {"tasks": tasks}),
    )
    wait_for(sandbox, "job/hook", ".status.succeeded", 1)
    gang = wait_for(sandbox, "vcjob/gang", ".status.state.phase", "Completed")
    pods = get_json(sandbox, "pods", "-n", NAMESPACE, "--selector=volcano.sh/job-name=gang")
    assert [pod["status"]["phase"] for pod in pods] == ["Succeeded", "Succeeded"]
    assert "Running" in [condition["status"] for condition in gang["status"]["conditions"]]


def test_volcanos_webhook_refuses_a_bad_queue(sandbox):
    spec = {"guarantee": {"resource": {"cpu": "4"}}, "deserved": {"cpu": "1"}}
    result = apply(
        sandbox, manifest("scheduling.volcano.sh/v1beta1", "Queue", "q", spec), check=False
    )
    assert 'admission webhook "validatequeues.volcano.sh" denied' in result.stderr


def test_the_scheduler_follows_its_config_map(sandbox):
    api, log = sandbox.cluster().api, sandbox.processes.log("vc-scheduler")
    before = api.get(f"{config_mirror.CONFIG_MAPS}/{config_mirror.NAME}")["data"]
    edited = "actions: enqueue, backfill\ntiers: [{plugins: [{name: gang}]}]"
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": config_mirror.NAME}}
    try:
        api.apply(config_mirror.CONFIG_MAPS, body | {"data": {config_mirror.KEY: edited}})
        eventually(lambda: "actions=[enqueue backfill], plugins=[gang]" in log.read_text())
    finally:
        api.apply(config_mirror.CONFIG_MAPS, body | {"data": before})


def test_kuberay_calls_dashboards_through_the_proxy_port(sandbox):
    asked = []

    class StandInDashboard(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(503)

    cluster = {"headGroupSpec": {"template": {"spec": pod_spec()}}}
    job = manifest("ray.io/v1", "RayJob", "job", {"entrypoint": "x", "rayClusterSpec": cluster})
    address = ("127.0.0.1", sandbox.cluster().dashboard_proxy_port)
    with ThreadingHTTPServer(address, StandInDashboard) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            apply(sandbox, job)
            eventually(lambda: any(f".{NAMESPACE}.svc.cluster.local:8265/" in url for url in asked))
        finally:
            server.shutdown()

    def submitters():
        pods = get_json(sandbox, "pods", "-n", NAMESPACE, "--selector=job-name=job")
        return [pod["status"]["phase"] for pod in pods]

    eventually(lambda: submitters() == ["Running"])
    assert "ray-job-pg" in status.describe(sandbox)
    kubectl(sandbox, "delete", "-n", NAMESPACE, "rayjob/job")
    eventually(lambda: not submitters())


def test_nodes_follow_the_pools(sandbox):
    def nodes():
        return {node["metadata"]["name"]: node for node in get_json(sandbox, "nodes")}

    gpu, system = local_plan()[CONTEXT].nodes
    before = nodes()
    assert before["gpu-0"]["status"]["allocatable"]["nvidia.com/gpu"] == "4"
    assert [taint["key"] for taint in before["gpu-0"]["spec"]["taints"]] == ["nvidia.com/gpu"]
    apply(sandbox, manifest("v1", "Pod", "lost", pod_spec(nodeName="gpu-3")))
    try:
        sandbox.set_nodes([replace(gpu, max_count=1, taints=()), system])
        after = nodes()
        assert sorted(after) == ["gpu-0", "system-0", "system-1"]
        assert "taints" not in after["gpu-0"]["spec"]
        assert after["system-0"]["metadata"]["uid"] == before["system-0"]["metadata"]["uid"]
        assert get_json(sandbox, "pod/lost", "-n", NAMESPACE) is None
    finally:
        sandbox.set_nodes([gpu, system])
