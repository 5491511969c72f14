"""`make up STACK=local-real` and `make down`, as a user runs them."""

import json
import re
import shutil
from pathlib import Path

import psutil
import pytest
import requests

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.sandbox.images.archive import build_image, write_archive
from rayfleet.sandbox.images.catalogue import SHELL_IMAGE, Image
from rayfleet.sandbox.images.layers import Files
from rayfleet.sandbox.real.cgroups import own_cgroup
from rayfleet.versions import KUBERAY_CHART, VOLCANO_CHART
from tests.support.charts import real_chart
from tests.support.checkout import Checkout
from tests.support.known_pods import known_in, unknown_pods
from tests.support.real_nodes import patiently, skip_without_real_nodes
from tests.support.stacks import ROOT

# Those that a kubelet or kube-proxy sets on a machine of its own.
SETTINGS = (
    "kernel/hostname",
    "kernel/panic",
    "kernel/panic_on_oops",
    "vm/overcommit_memory",
    "net/ipv4/ip_forward",
    "net/netfilter/nf_conntrack_max",
)
FOLDERS = ("/etc/cni", "/run/containerd", "/run/netns", "/var/lib/kubelet", "/var/log/pods")


def machine_state():
    files = [Path("/proc/sys", name) for name in SETTINGS]
    files.append(own_cgroup() / "cgroup.subtree_control")
    return {
        "settings": {file: file.read_text() for file in files if file.exists()},
        "folders": [folder for folder in FOLDERS if Path(folder).exists()],
        "links": sorted(psutil.net_if_addrs()),
        "mounts": Path("/proc/mounts").read_text(),
    }


@pytest.fixture(scope="module")
def before():
    skip_without_real_nodes()
    return machine_state()


@pytest.fixture(
    scope="module", params=["processes", pytest.param("charts", marks=pytest.mark.long)]
)
def checkout(request, before, tmp_path_factory):
    folder, charts = tmp_path_factory.mktemp("make"), ""
    if request.param == "charts":
        charts = folder / "charts"
        for chart in (KUBERAY_CHART, VOLCANO_CHART):
            shutil.copytree(real_chart(chart), charts / chart.name)
    checkout = Checkout(folder, "local-real", charts)
    try:
        checkout.output = checkout.make("up")
        yield checkout
    finally:
        checkout.sandbox.stop()


def ray_pod(checkout, role):
    return checkout.shell(
        f"kubectl get pods -n research -l ray.io/node-type={role} -o name"
    ).strip()


def test_it_ends_with_the_output_of_a_job_that_ran_in_the_workers_pod(checkout):
    worker = ray_pod(checkout, "worker").removeprefix("pod/")
    end = checkout.output.partition("RayJob research/hello: SUCCEEDED\n")[2]

    assert re.search(rf"3 squared is 9, on GPU [01] of {worker}\n", end), checkout.output
    assert re.search(rf"research/{worker} +Running +gpu-0 +gpu +2 +research ", checkout.output)


def test_the_operators_run_in_pods_where_there_are_charts(checkout):
    names = checkout.shell("kubectl get deployments -A -o 'jsonpath={.items[*].metadata.name}'")
    charted = {"kuberay-operator", "volcano-admission", "volcano-controllers", "volcano-scheduler"}

    assert set(names.split()) == {"coredns"} | (charted if checkout.charts else set())


def test_the_fit_rules_knew_every_pod_that_requests_anything(checkout):
    (bundle,) = render_loaded(load_stack(ROOT / "stacks/Pulumi.local-real.yaml")).clusters.values()
    pods = json.loads(checkout.shell("kubectl get pods -A -o json"))["items"]

    assert not any(unknown_pods(pods, known_in(bundle)).values())
    assert sum(map(bool, unknown_pods(pods, []).values())) == 2


def test_each_node_offers_what_the_checks_assume(checkout):
    nodes = json.loads(checkout.shell("kubectl get nodes -o json"))["items"]
    offered = {node["metadata"]["name"]: node["status"]["allocatable"] for node in nodes}

    assert (offered["gpu-0"]["cpu"], offered["gpu-0"]["nvidia.com/gpu"]) == ("47810m", "4")
    assert offered["system-0"]["cpu"] == "7910m"


def test_logs_exec_and_pulumi_work_from_the_shell(checkout):
    head = ray_pod(checkout, "head")

    assert "Ray runtime started" in checkout.shell(f"kubectl logs -n research {head}")
    assert checkout.shell(f"kubectl exec -n research {head} -- id -u") == "1000\n"
    assert "hello-head-svc" in checkout.shell("pulumi stack output")


def test_a_forwarded_port_leads_to_the_dashboard(checkout):
    forward = "exec kubectl port-forward -n research service/hello-head-svc :8265"
    with checkout.start(f'eval "$(.venv/bin/rayfleet sandbox env)"; {forward}') as process:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())[0]
            assert requests.get(f"http://{address}/api/jobs/", timeout=60).status_code == 401
        finally:
            process.kill()


def test_a_folder_is_submitted_and_its_output_and_status_come_back(checkout, tmp_path):
    (tmp_path / "main.py").write_text("import sys; print('got', sys.argv[1:]); sys.exit(3)")
    submit = f".venv/bin/rayfleet submit -n research --gpus 1 --keep 0 --dir {tmp_path}"
    output = checkout.shell(f"{submit} -- python main.py '$(a) \"b\"' || echo status $?")

    assert """got ['$(a) "b"']\n""" in output
    assert "in pool gpu, in queue research" in output
    assert output.endswith("status 3\n")
    listing = "kubectl get rayjobs -n research -o name"
    patiently(lambda: checkout.shell(listing) == "rayjob.ray.io/hello\n")


def test_a_host_path_is_the_nodes_and_not_the_machines(checkout, tmp_path):
    (tmp_path / "of-the-machine").touch()
    script = f"test ! -e /host{tmp_path} && test -x /host/usr/local/bin/kubelet"
    mount = {"name": "host", "mountPath": "/host"}
    container = {"name": "a", "image": SHELL_IMAGE, "args": ["-c", script], "volumeMounts": [mount]}
    spec = {"containers": [container], "volumes": [{"name": "host", "hostPath": {"path": "/"}}]}
    overrides = json.dumps({"spec": spec})
    checkout.shell(f"kubectl run host --image=a --restart=Never --overrides='{overrides}'")

    assert ending_of(checkout, "host") == "Succeeded"


def ending_of(checkout, pod):
    def ending():
        phase = checkout.shell(f"kubectl get pod {pod} -o 'jsonpath={{.status.phase}}'")
        return phase in ("Succeeded", "Failed") and phase

    return patiently(ending)


def test_an_archive_of_the_users_own_can_be_loaded_and_run(checkout, tmp_path):
    image = build_image(Image((Files({"/note": "my own"}),), ("cat", "/note")))
    with (tmp_path / "own.tar").open("wb") as archive:
        write_archive({"example.invalid/own:1": image}, archive)
    checkout.run(f".venv/bin/rayfleet sandbox load {tmp_path}/own.tar")
    checkout.shell("kubectl run own --image=example.invalid/own:1 --restart=Never")

    assert ending_of(checkout, "own") == "Succeeded"
    assert checkout.shell("kubectl logs own") == "my own"


def test_no_route_or_link_leads_out(checkout):
    node = checkout.sandbox.real_nodes()[0]
    routes = json.loads(node.run("ip", "-json", "route"))
    links = json.loads(node.run("ip", "-json", "-details", "link"))
    pods = json.loads(checkout.shell("kubectl get pods -A -o json"))["items"]
    addresses = {pod["status"]["podIP"] for pod in pods if "podIP" in pod["status"]}
    to_pods = {route["dev"] for route in routes if route["dst"] in addresses}

    assert {route["dst"] for route in routes} - addresses == {"10.96.0.0/16", "10.200.0.0/24"}
    assert {link["ifname"] for link in links} - to_pods == {"lo", "nodes", "nowhere"}


def test_the_machine_is_as_it_was_while_pods_run(checkout, before):
    assert machine_state() == before


@pytest.mark.long
def test_a_dead_sandbox_starts_again_with_its_objects_and_images(checkout):
    checkout.sandbox.processes.find("gpu-0").kill()
    assert "is dead" in checkout.run(".venv/bin/rayfleet sandbox status", succeeds=False)

    checkout.run(".venv/bin/rayfleet sandbox up --stack stacks/Pulumi.local-real.yaml")
    checkout.shell(f"kubectl run again --image={SHELL_IMAGE} --restart=Never -- -c true")

    assert ending_of(checkout, "again") == "Succeeded"
    assert "SUCCEEDED" in checkout.shell("kubectl get rayjobs -n research")
    test_each_node_offers_what_the_checks_assume(checkout)


def test_down_leaves_nothing(checkout, before):
    records = checkout.sandbox.processes.records()
    processes = [p for r in records for p in (r.find(), *r.find().children(recursive=True))]
    cgroups = [(node.folder / "cgroup").readlink() for node in checkout.sandbox.real_nodes()]
    assert len(cgroups) == 2
    assert "coredns" in {process.name() for process in processes}

    checkout.make("down")

    assert not [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert not any(cgroup.exists() for cgroup in cgroups)
    assert {path.name for path in checkout.sandbox.folder.iterdir()} <= {
        ".lock",
        ".rayfleet-sandbox",
    }
    assert machine_state() == before
