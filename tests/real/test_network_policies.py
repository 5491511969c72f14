"""Our NetworkPolicies under a real enforcer.

The table's endpoints are stand-ins: pods with the real ones' labels, which listen on every port.
"""

import json
import shlex

import pytest

from rayfleet.render.patch import merged
from rayfleet.sandbox.real import network
from tests.support.enforcer import enforce_policies
from tests.support.known_pods import OWN_LABEL
from tests.support.network_flows import (
    CLUSTER,
    FLOWS,
    PORTS,
    SECTIONS,
    SYSTEM_POOL,
    endpoints,
    etcd_policy,
)
from tests.support.real_nodes import (
    RAY_IMAGE,
    RAY_VERSION,
    is_ready,
    operators_from_charts,
    patiently,
    real_platform,
)
from tests.support.sandbox import apply, kubectl

pytestmark = pytest.mark.long

STACK = SECTIONS | {"clusters": {"main": CLUSTER}}
# One pod holds the addresses that stand for what is outside the cluster.
OUTSIDE = "outside"
# The kernel completes each handshake, so nothing needs to be accepted.
LISTEN = f"""
import signal, socket
servers = [socket.create_server(("", port), backlog=4096) for port in {sorted(PORTS)}]
signal.pause()
"""
CONNECT = """
import json, socket
from concurrent.futures import ThreadPoolExecutor

def connects(address, port):
    try:
        socket.create_connection((address, port), 5, (source, 0)).close()
    except OSError:
        return False
    return True

with ThreadPoolExecutor(200) as pool:
    tries = {name: {p: pool.submit(connects, at, p) for p in ports} for name, at in targets.items()}
print(json.dumps({name: [p for p in ports if done[p].result()] for name, done in tries.items()}))
"""
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    with real_platform(folder, operators_from_charts(), SYSTEM_POOL) as running:
        yield running


def stand_in(name, namespace, labels, rights=RESTRICTED):
    container = {
        "name": "listener",
        "image": RAY_IMAGE,
        "command": ["python", "-S", "-c", LISTEN],
        "securityContext": rights,
        "readinessProbe": {"tcpSocket": {"port": max(PORTS)}},
    }
    low_ports = {"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": labels | {OWN_LABEL: "true"}},
        "spec": {"containers": [container], "securityContext": {"sysctls": [low_ports]}},
    }


@pytest.fixture(scope="module")
def pods(platform):
    """The pod of each endpoint, with the stack's policies deployed and not yet enforced."""
    platform.deploy(**STACK)
    inside = {name: each for name, each in endpoints().items() if each.namespace}
    theirs = {each.namespace for each in inside.values()} - {
        namespace["metadata"]["name"] for namespace in platform.get("namespaces")
    }
    for namespace in theirs:
        kubectl(platform.sandbox, "create", "namespace", namespace)
        patiently(lambda n=namespace: platform.get("serviceaccount/default", "-n", n))
    administrator = {"runAsUser": 0, "capabilities": {"add": ["NET_ADMIN"]}}
    apply(
        platform.sandbox,
        etcd_policy(),
        stand_in(OUTSIDE, "default", {}, administrator),
        *(stand_in(name, each.namespace, each.labels) for name, each in inside.items()),
    )

    def ready():
        found = platform.get("pods", "--all-namespaces", f"--selector={OWN_LABEL}")
        assert [pod["metadata"]["name"] for pod in found if not is_ready(pod)] == []
        return {pod["metadata"]["name"]: pod for pod in found}

    found = patiently(ready)
    (node,) = platform.sandbox.real_nodes()
    (route,) = json.loads(node.run("ip", "-j", "route", "get", found[OUTSIDE]["status"]["podIP"]))
    for name in endpoints().keys() - inside.keys():
        found[name], address = found[OUTSIDE], f"{endpoints()[name].address}/32"
        platform.run_in(found[name], "ip", "address", "add", address, "dev", "eth0")
        node.run("ip", "route", "add", address, "dev", route["dev"])
    return found


def open_ports(platform, pods):
    """What each source of the table can connect to."""
    addresses = {
        name: pods[name]["status"]["podIP"] if each.namespace else each.address
        for name, each in endpoints().items()
    }
    seen = {}
    for source in dict.fromkeys(source for source, _ in FLOWS):
        targets = {target: addresses[target] for name, target in FLOWS if name == source}
        given = f"source, targets, ports = {(addresses[source], targets, PORTS)!r}"
        found = platform.python_in(pods[source], given + CONNECT)
        seen |= {(source, target): set(ports) for target, ports in found.items()}
    return seen


@pytest.fixture(scope="module")
def enforced(platform, pods):
    # So whatever fails to connect later was stopped by the enforcer.
    assert open_ports(platform, pods) == dict.fromkeys(FLOWS, PORTS)
    enforce_policies(platform, platform.sandbox.real_nodes()[0].name)


def test_the_stand_ins_have_the_labels_that_kuberay_gives_its_pods(platform, pods):
    for workload in ("plain", "locked", "once", "app"):
        for role in ("head", "worker"):
            real = [
                pod["metadata"]["labels"]
                for pod in platform.ray_pods(workload, role, "ml")
                if OWN_LABEL not in pod["metadata"]["labels"]
            ]
            assert endpoints()[f"{workload}-{role}"].labels.items() < real[0].items()


def test_each_flow_is_let_through_or_dropped(platform, pods, enforced):
    assert open_ports(platform, pods) == FLOWS


def test_a_real_job_succeeds_under_its_policies(platform, pods, enforced):
    """It needs DNS, its GCS server, the operator, and a worker that its autoscaler must ask the
    API server for."""
    script = "import ray; print(ray.get(ray.remote(lambda: 1).remote()))"
    (cluster,) = platform.sandbox.clusters()
    api_server = f"{network.API_SERVER_ADDRESS}/32"
    # The sandbox's API server is on neither of the usual ports.
    on_its_port = {"cidr": api_server, "ports": [cluster.port("kube-apiserver")]}
    job = {
        "version": RAY_VERSION,
        "namespace": "ml",
        "entrypoint": shlex.join(["python", "-c", script]),
        "wait": True,
        "teardownAfterSeconds": 3600,
        "head": {"pool": "system", "cpu": 1, "memory": "4Gi"},
        "workers": {"cpu": {"pool": "system", "cpu": 1, "memory": "2Gi", "min": 0, "max": 1}},
        "faultTolerance": {"server": {}},
        "network": {"egress": {"apiServer": [api_server], "allow": {"api": on_its_port}}},
    }

    platform.deploy(**merged(STACK, {"ray": {"jobs": {"real": job}}}))

    assert platform.get("rayjob/real", "-n", "ml")["status"]["jobStatus"] == "SUCCEEDED"
    assert len(platform.ray_pods("real", "worker", "ml")) == 1
