"""Monitoring for the user's own operator, through `pulumi up` and the real API server, beside the
pods that the real KubeRay makes. tests/real has the Prometheus Operator itself.
"""

import base64
import json
import os
import subprocess
import sys

import pytest
import ray

from rayfleet.render.monitoring.metrics_view import RAY_DASHBOARDS, dashboard_uid
from rayfleet.render.monitoring.ray_dashboards import ACCOUNT_FOLDER
from rayfleet.sandbox.ports import LOOPBACK
from tests.support.local_containers import folder_with, local_command
from tests.support.monitoring import endpoints_of, targets_of
from tests.support.pulumi_cli import PulumiProject
from tests.support.rules import needs_shared
from tests.support.sandbox import get_json, kubectl

pytestmark = needs_shared

NAMESPACE, VERSION = "watching", ray.__version__
THEIRS = {"install": False}
WORKERS = {"gpu": {"pool": "gpu", "gpu": 1, "replicas": 1}}
SECTIONS = {
    "volcano": {"operator": THEIRS, "loadAware": {}},
    "storage": {"logs": {"nfs": {"server": "127.0.0.1"}}},
    "ray": {
        "operator": THEIRS,
        "clusters": {
            "seen": {
                "version": VERSION,
                "namespace": "watched",
                "queue": "default",
                "workers": WORKERS,
            }
        },
    },
    "monitoring": {
        "operator": THEIRS | {"namespace": NAMESPACE},
        "grafana": {"address": "http://grafana.watching"},
        "dcgmExporter": THEIRS,
        "logs": {"store": "logs"},
    },
}


@pytest.fixture(scope="module")
def project(sandbox, monitor_crds, tmp_path_factory):
    kubectl(sandbox, "create", "namespace", NAMESPACE)
    project = PulumiProject(
        tmp_path_factory.mktemp("monitoring"), sandbox.environment(), "watching"
    )
    try:
        project.configure(**SECTIONS)
        project.up()
        yield project
    finally:
        project.destroy()
        kubectl(sandbox, "delete", "namespace", NAMESPACE, "--wait=false")


def own(sandbox, name):
    return get_json(sandbox, name, "--namespace", NAMESPACE)


def account_folder(sandbox, folder, account):
    """What the kubelet would mount."""
    view = kubectl(sandbox, "config", "view", "--flatten", "--minify", "--output=json").stdout
    cluster = json.loads(view)["clusters"][0]["cluster"]
    token = kubectl(sandbox, "create", "token", account, "--namespace", NAMESPACE).stdout
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    files = {"ca.crt": authority, "token": token, "namespace": NAMESPACE}
    return cluster["server"], folder_with(folder, files)


def test_the_ray_monitor_selects_the_operators_pods_on_ports_that_they_declare(project, sandbox):
    monitor = own(sandbox, "podmonitor/rayfleet-ray")
    pods = get_json(sandbox, "pods", "--namespace", "watched")
    ports = {endpoint["port"] for endpoint in endpoints_of(monitor)}

    head, worker = (
        ports & set(each) for _, each in sorted(targets_of(monitor, pods).items())[::-1]
    )

    assert (head, worker) == ({"metrics", "as-metrics", "dash-metrics"}, {"metrics"})
    for pod in pods:
        assert pod["spec"]["initContainers"][0]["name"] == "log-shipper"


def test_the_job_loads_real_rays_dashboards_with_only_its_own_role(project, sandbox, tmp_path):
    job = own(sandbox, f"job/ray-dashboards-{VERSION.replace('.', '-')}")
    pod = job["spec"]["template"]["spec"]
    server, account = account_folder(sandbox, tmp_path, pod["serviceAccountName"])
    command = local_command("job", pod["containers"][0], {}, None, {ACCOUNT_FOLDER: str(account)})
    kubelets = {
        "KUBERNETES_SERVICE_HOST": LOOPBACK,
        "KUBERNETES_SERVICE_PORT": server.split(":")[2],
    }

    subprocess.run(
        [sys.executable, *command.arguments[1:]],
        env={"PATH": os.environ["PATH"], **kubelets, **command.environment},
        check=True,
        timeout=600,
    )

    maps = {m["metadata"]["name"]: m for m in get_json(sandbox, "configmaps", "-n", NAMESPACE)}
    (head,) = get_json(sandbox, "pods", "-n", "watched", "--selector=ray.io/node-type=head")
    told = {each["name"]: each.get("value") for each in head["spec"]["containers"][0]["env"]}
    for name in RAY_DASHBOARDS:
        uid = dashboard_uid(name, VERSION)
        dashboard = json.loads(maps[uid]["data"][f"{uid}.json"])
        assert dashboard["uid"] == told[f"RAY_GRAFANA_{name.upper()}_DASHBOARD_UID"]
        assert dashboard["panels"] and VERSION in dashboard["title"]
    assert json.loads(maps["rayfleet-gpus"]["data"]["rayfleet-gpus.json"])["panels"]
    user = f"--as=system:serviceaccount:{NAMESPACE}:{pod['serviceAccountName']}"
    question = ["auth", "can-i", "patch", "configmap/rayfleet-gpus", "-n", NAMESPACE, user]
    assert kubectl(sandbox, *question, check=False).stdout.strip() == "no"
    assert project.changes("--refresh") == {}
