"""The production control plane: Karmada's real chart, through the real provider and API server.

Bitnami's library chart is a stand-in. No container runs, so a stand-in for the kubelet starts
Karmada's two API servers from what the chart rendered, and Pulumi goes on to use them.
volcano-global's objects are only accepted: its programs do not run, so the test lets requests
past its webhook.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rayfleet.sandbox.ports import Ports
from rayfleet.versions import KARMADA_CHART
from tests.support.karmada_chart import NAMESPACE, packaged_chart, run_api_servers
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import apply, eventually, get_json, local_plan, running_sandbox

PROGRAM = """
import pulumi
import pulumi_kubernetes as k8s
import rayfleet

def on(provider, *after):
    return pulumi.ResourceOptions(providers=[provider], depends_on=list(after))

host = k8s.Provider("host", context="rayfleet-sandbox")
spec = rayfleet.ControlPlaneSpec(**{settings!r})
plane = rayfleet.KarmadaControlPlane("fleet", spec, opts=on(host))
karmada = k8s.Provider("karmada", kubeconfig=plane.kubeconfig)
kinds = rayfleet.KarmadaKinds("fleet", ray=False, opts=on(karmada))
rayfleet.VolcanoGlobal(
    "fleet", rayfleet.VolcanoGlobalSpec(), plane=plane, host=host, opts=on(karmada, kinds)
)
"""


def volume(index):
    spec = {
        "storageClassName": "gp3",
        "capacity": {"storage": "20Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": "stand-in", "volumeHandle": str(index)},
    }
    metadata = {"name": f"etcd-{index}"}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}


@pytest.fixture(scope="module")
def chart(tmp_path_factory):
    return packaged_chart(tmp_path_factory.mktemp("chart") / "karmada")


@pytest.fixture(scope="module")
def host(chart, tmp_path_factory):
    plan = local_plan(operators=False)
    (context, cluster), *_ = plan.items()
    pool = next(shape for shape in cluster.nodes if shape.pool == "system")
    plan = {context: replace(cluster, nodes=[replace(pool, max_count=3)])}
    with running_sandbox(tmp_path_factory.mktemp("host"), plan) as sandbox:
        apply(sandbox, *map(volume, range(3)))
        yield sandbox


def set_failure_policy(karmada, policy):
    def names():
        kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations"
        found = karmada("get", kinds, "--output=name").stdout.split()
        found = [name for name in found if "volcano-admission-service-" in name]
        return len(found) == 3 and found

    patch = [{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": policy}]
    for name in eventually(names, timeout=240):
        karmada("patch", name, "--type=json", f"--patch={json.dumps(patch)}")


@pytest.fixture(scope="module")
def deployed(host, chart, tmp_path_factory):
    port = Ports()["karmada"]
    settings = {"chart": {"path": str(chart)}, "endpoint": {"address": f"https://127.0.0.1:{port}"}}
    program = PROGRAM.format(settings=settings)
    project = PulumiProject(tmp_path_factory.mktemp("project"), host.environment(), program=program)
    with ThreadPoolExecutor(1) as pool:
        servers = pool.submit(run_api_servers, host, tmp_path_factory.mktemp("pods"), port)
        # The deploy waits until a Volcano Job is admitted.
        pool.submit(lambda: set_failure_policy(servers.result(), "Ignore"))
        project.run("up", "--yes")
    set_failure_policy(servers.result(), "Fail")
    return project, servers.result()


def read(host, what):
    return get_json(host, what, f"--namespace={NAMESPACE}")


def command(host, name):
    (container,) = read(host, f"deployment/{name}")["spec"]["template"]["spec"]["containers"]
    return container["command"]


def test_our_values_reach_the_components(deployed, host):
    etcd = read(host, "statefulset/etcd")
    pods = [pod["spec"] for pod in read(host, "pods")]
    images = {
        c["image"] for pod in pods for c in (*pod["containers"], *pod.get("initContainers", ()))
    }

    assert (etcd["status"]["readyReplicas"], etcd["spec"]["podManagementPolicy"]) == (3, "Parallel")
    assert [claim["status"]["phase"] for claim in read(host, "pvc")] == ["Bound"] * 3
    assert "--allow-no-execute-taint-policy=true" in command(host, "karmada-webhook")
    assert {
        "--feature-gates=Failover=true,PropagateDeps=true",
        "--enable-no-execute-taint-eviction=true",
    } <= set(command(host, "karmada-controller-manager"))
    assert f"docker.io/karmada/karmada-scheduler:{KARMADA_CHART.version}" in images
    assert [image for image in images if image.endswith(":latest")] == []


def test_pulumi_and_the_aggregated_server_accept_our_certificates(deployed):
    _, karmada = deployed

    assert json.loads(karmada("get", "clusters", "--output=json").stdout)["items"] == []
    assert "rayfleet-queue" in karmada("get", "resourceinterpretercustomizations").stdout


def test_volcano_global_is_accepted_on_both_sides(deployed, host):
    _, karmada = deployed
    hooks = karmada("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations").stdout

    assert hooks.count("volcano-admission-service-") == 3
    assert len(get_json(host, "deployments", "--namespace=volcano-global")) == 2


def test_the_keys_are_secret_and_stable(deployed, host):
    project, _ = deployed
    state = json.dumps(project.state())
    key = "".join(read(host, "secret/karmada-cert")["data"]["karmada.key"].split())

    assert "PRIVATE KEY" not in state
    assert key[:120] not in state
    assert project.changes() == {}


def test_destroy_finishes(deployed, host):
    project, _ = deployed
    project.destroy()

    assert get_json(host, "deployments,statefulsets,pvc", "--all-namespaces") == []
