"""Deploys that do not come up, and deploys that are cut short."""

import signal

import psutil
import pytest

from tests.support.pods import bound, workload_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import eventually, get_json, kubectl

# Components in a program of the user's own: no check stands between a fault and the cluster.
PROGRAM = """
import os, pathlib, pulumi, pulumi_kubernetes as k8s
from rayfleet import RayCluster, RayClusterSpec

kubeconfig = pathlib.Path(os.environ["KUBECONFIG"]).read_text()
provider = k8s.Provider("mine", kubeconfig=pulumi.Output.secret(kubeconfig))
spec = RayClusterSpec(version="2.58.0", head={{"cpu": 1, "memory": "2Gi"}}, **{settings!r})
RayCluster("{name}", spec, opts=pulumi.ResourceOptions(provider=provider))
"""


@pytest.fixture
def project(sandbox, tmp_path):
    project = PulumiProject(tmp_path, sandbox.environment(), stack=tmp_path.name[-20:])
    yield project
    project.destroy()


def failure_of(project, name, **settings):
    project.write_program(PROGRAM.format(name=name, settings=settings))
    output = project.up(succeeds=False)
    assert "Traceback" not in output
    return output


def test_a_gang_that_is_too_large_binds_no_pod_and_says_why(project, sandbox):
    workers = {"gpu": {"gpu": 1, "replicas": 17}}
    output = failure_of(project, "large", workers=workers, timeout_seconds=15)

    pods = workload_pods(sandbox, "default", "large")
    assert len(pods) == 18
    assert bound(pods) == []
    assert "gpu: 0 of 17 pods ready" in output
    assert "all 18 pods at once: cpu 18, memory 70Gi, nvidia.com/gpu 17" in output


def test_a_bad_edit_fails_with_its_cause_until_it_is_reverted(project, sandbox):
    project.write_program(PROGRAM.format(name="edited", settings={}))
    project.up()

    output = failure_of(project, "edited", image="missing.invalid/ray:1", timeout_seconds=10)
    assert "ImagePullBackOff" in output
    assert project.changes() == {"Readiness edited.edited": "update"}

    invalid = {"spec": {"autoscalerOptions": {"idleTimeoutSeconds": -1}}}
    output = failure_of(project, "edited", patch=invalid, timeout_seconds=500)
    assert "RayCluster default/edited has not become ready, and waiting will not mend" in output
    assert "KubeRay refuses it" in output
    assert "idleTimeoutSeconds" in output

    project.write_program(PROGRAM.format(name="edited", settings={}))
    assert "Readiness edited.edited updated" in project.up()
    assert project.changes("--refresh") == {}
    (head,) = workload_pods(sandbox, "default", "edited")
    assert head["status"]["phase"] == "Running"
    token = get_json(sandbox, "secret/edited")["data"]["auth_token"]
    assert "rayfleet-sandbox" not in str(project.state())
    assert token not in str(project.state())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_after_an_interrupted_up_the_next_one_completes(project, sandbox, stop):
    project.write_program(PROGRAM.format(name="halted", settings={}))
    kubectl(sandbox, "cordon", "system-0", "system-1")
    try:
        with project.start("up", "--yes", "--skip-preview", start_new_session=True) as up:
            # By then the engine has written its state. A kill during that leaves it unreadable.
            assert any("Waiting for RayCluster" in line for line in up.stdout)
            children = psutil.Process(up.pid).children(recursive=True)
            # The first Ctrl-C lets running steps finish, and the second ends them.
            eventually(lambda: up.send_signal(stop) or up.poll() is not None, interval=1)
            up.stdout.close()
    finally:
        kubectl(sandbox, "uncordon", "system-0", "system-1")
    if stop == signal.SIGKILL:
        for child in psutil.wait_procs(children, timeout=1)[1]:
            child.kill()
        project.run("cancel", "--yes")
    eventually(lambda: not any(c.is_running() and c.status() != "zombie" for c in children))

    project.up()
    assert len(bound(workload_pods(sandbox, "default", "halted"))) == 1
