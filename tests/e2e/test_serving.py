"""A published LLM service, its sizes and its incremental upgrade, on the real operator.

Ray's dashboard, the endpoints and the gateway's controller are stand-ins, and no ingress controller
runs. The sandbox is this module's own, since it keeps the Gateway API's CRDs.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from rayfleet.render.objects import NO_WAIT
from tests.support.gateway import accept_gateway, endpoints_for_each_cluster, envoy_gateway_chart
from tests.support.pods import uids, workload_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.ray_dashboard import add_stand_in_endpoint, stand_in_dashboard
from tests.support.sandbox import eventually, get_json, kubectl, local_plan, running_sandbox
from tests.support.stacks import CLUSTERS

pytestmark = pytest.mark.long

NAMESPACE = "default"
MODEL = {"source": "org/model", "tensorParallel": 2, "min": 1, "max": 2}
CHAT = {
    "version": "2.58.0",
    "timeoutSeconds": 240,
    "head": {"cpu": "100m", "memory": "1Gi"},
    "expose": {"host": "chat.example.com", "from": ["10.0.0.0/8"], "annotations": NO_WAIT},
}


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("serving"), local_plan()) as running:
        yield running


@pytest.fixture
def dashboard(sandbox):
    with stand_in_dashboard(sandbox) as server:
        yield server


@pytest.fixture
def project(sandbox, dashboard, tmp_path, request):
    return PulumiProject(tmp_path, sandbox.environment(), request.node.name[:40])


def configure(project, services, **cluster):
    ray = {"operator": {"install": False}, "services": services}
    project.configure(clusters={"main": CLUSTERS["main"] | cluster}, ray=ray)


def deploy_chat(project, **model):
    configure(project, {"chat": CHAT | {"llm": {"models": {"qwen": MODEL | model}}}})
    project.up()


def evict(sandbox, pod):
    name = pod["metadata"]["name"]
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/{NAMESPACE}/pods/{name}/eviction"
    return kubectl(sandbox, "create", "--raw", path, "-f", "-", stdin=json.dumps(body), check=False)


def test_new_sizes_reach_the_running_cluster_and_start_no_second_one(sandbox, dashboard, project):
    def clusters():
        return get_json(sandbox, "rayclusters")

    def pods():
        return workload_pods(sandbox, NAMESPACE, "chat")

    add_stand_in_endpoint(sandbox, "chat", NAMESPACE)
    deploy_chat(project)
    (first,), before = clusters(), pods()
    # As Ray's autoscaler does it.
    scaled = [{"op": "add", "path": "/spec/workerGroupSpecs/0/replicas", "value": 2}]
    name = first["metadata"]["name"]
    kubectl(sandbox, "patch", "raycluster", name, "--type=json", "--patch", json.dumps(scaled))
    eventually(lambda: len(pods()) == 3)
    grown = uids(pods())

    deploy_chat(project, max=5)

    (cluster,) = clusters()
    (group,) = cluster["spec"]["workerGroupSpecs"]
    assert cluster["metadata"]["uid"] == first["metadata"]["uid"]
    assert (group["minReplicas"], group["replicas"], group["maxReplicas"]) == (1, 2, 5)
    assert uids(pods()) == grown
    eventually(lambda: "'max_replicas': 5" in str(dashboard.serve_configs))

    deploy_chat(project, min=3, max=5)

    assert len(clusters()) == 1
    assert len(pods()) == 4
    assert grown < uids(pods())
    assert project.changes() == {}

    for pod in before:
        shared = next(v for v in pod["spec"]["volumes"] if v["name"] == "shared-mem")
        limit = pod["spec"]["containers"][0]["resources"]["limits"]["memory"]
        assert shared["emptyDir"] == {"medium": "Memory", "sizeLimit": limit}
    (rule,) = get_json(sandbox, "ingress/chat-rayservice")["spec"]["rules"]
    backend = rule["http"]["paths"][0]["backend"]["service"]
    ports = get_json(sandbox, f"service/{backend['name']}")["spec"]["ports"]
    assert [port["port"] for port in ports] == [backend["port"]["number"]] == [8000]
    assert project.outputs()["ray"]["services"]["chat"]["url"] == "https://chat.example.com"

    eventually(lambda: get_json(sandbox, "pdb/chat-rayservice")["status"]["currentHealthy"] == 4)
    kubectl(sandbox, "cordon", "--selector=nvidia.com/gpu.present=true")
    try:
        one, two, _ = (pod for pod in pods() if "worker" in pod["metadata"]["name"])
        assert evict(sandbox, one).returncode == 0
        assert "disruption budget" in evict(sandbox, two).stderr
    finally:
        kubectl(sandbox, "uncordon", "--selector=nvidia.com/gpu.present=true")
    project.destroy()


def test_an_incremental_upgrade_moves_capacity_and_traffic_in_steps(sandbox, project, tmp_path):
    def status():
        return get_json(sandbox, "rayservice/steps")["status"]

    def pending_cluster():
        return status()["pendingServiceStatus"].get("rayClusterName")

    def weights():
        (rule,) = get_json(sandbox, "httproute/steps-httproute")["spec"]["rules"]
        return {backend["name"]: backend["weight"] for backend in rule["backendRefs"]}

    steps = {"surgePercent": 50, "stepPercent": 25, "intervalSeconds": 6}
    route = {"name": "edge", "listener": "https"}
    service = CHAT | {
        "llm": {"models": {"qwen": MODEL}},
        "upgrade": "incremental",
        "incremental": steps | {"patch": {"metadata": {"annotations": NO_WAIT}}},
        "expose": {"host": "steps.example.com", "gateway": route, "via": {"namespace": "edge"}},
    }
    chart = {"envoyGateway": {"chart": {"path": str(envoy_gateway_chart(tmp_path))}}}
    with endpoints_for_each_cluster(sandbox, NAMESPACE), ThreadPoolExecutor() as pool:
        configure(project, {"steps": service}, **chart)
        project.up()
        old = status()["activeServiceStatus"]["rayClusterName"]
        assert get_json(sandbox, "gateway/steps-gateway")["spec"]["gatewayClassName"] == "rayfleet"
        assert get_json(sandbox, "gatewayclass/rayfleet")
        assert get_json(sandbox, "service/steps-serve-svc") is None

        configure(project, {"steps": service | {"version": "2.59.0"}}, **chart)
        upgrade = pool.submit(project.up)
        new = eventually(
            lambda: status()["pendingServiceStatus"].get("rayClusterName"), timeout=300
        )
        eventually(lambda: len(weights()) == 2)
        time.sleep(10)
        assert (weights()[f"{new}-serve-svc"], upgrade.done()) == (0, False)

        accept_gateway(sandbox, "steps", NAMESPACE)
        shares, capacities = set(), set()
        while not upgrade.done():
            now = status()
            sides = (now[f"{side}ServiceStatus"] for side in ("active", "pending"))
            capacities.add(sum(side.get("targetCapacity", 0) for side in sides))
            shares.add(weights().get(f"{new}-serve-svc"))
            time.sleep(0.5)
        upgrade.result()

    assert {25, 50, 75} <= shares <= {0, 25, 50, 75, 100}
    assert max(capacities) == 150
    assert status()["activeServiceStatus"]["rayClusterName"] == new != old
    address = project.outputs()["ray"]["services"]["steps"]["serveAddress"]
    assert address == "http://steps-gateway-svc.default.svc:8000"

    # The proxies' settings are in a ConfigMap, and have the schema of an EnvoyProxy.
    stored = get_json(sandbox, "configmap/envoy-gateway-config", "--namespace=kube-system")
    settings = yaml.safe_load(stored["data"]["envoy-gateway.yaml"])
    proxy = {"apiVersion": "gateway.envoyproxy.io/v1alpha1", "kind": "EnvoyProxy"}
    proxy |= {"metadata": {"name": "dry"}, "spec": settings["envoyProxy"]}
    kubectl(sandbox, "create", "--dry-run=server", "--filename=-", stdin=json.dumps(proxy))
    assert settings["envoyProxy"]["provider"]["kubernetes"]["envoyService"]["type"] == "ClusterIP"
    assert settings["provider"]["kubernetes"]["deploy"] == {"type": "GatewayNamespace"}
    project.destroy()
    assert get_json(sandbox, "gateways") == []
