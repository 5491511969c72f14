"""Causes that no sandbox can bring about, on model-written objects; and the command's failures."""

import json
import re
import socket
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from rayfleet.cli.main import main
from rayfleet.jobs.ray_job import ClusterJob
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.verdicts import verdict_on
from tests.support.observed import event, exited, pod, ray_cluster
from tests.support.stacks import ROOT
from tests.support.why_stand_in import FULL, Cluster, pending_head


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


@pytest.mark.parametrize(
    ("reason", "message", "state", "words"),
    [
        (
            "TriggeredScaleUp",
            "pod triggered scale-up: [{eks-gpu-1a 0->2 (max: 4)}]",
            "nodes-coming",
            "growing eks-gpu-1a from 0 to 2 nodes, of at most 4",
        ),
        (
            "NotTriggerScaleUp",
            "pod didn't trigger scale-up: 1 max node group size reached",
            "pool-at-max",
            "needs 4 nvidia.com/gpu",
        ),
        (
            "NotTriggerScaleUp",
            "pod didn't trigger scale-up: 1 in backoff after failed scale-up",
            "launch-failed",
            "backoff",
        ),
        (
            "NotTriggerScaleUp",
            "pod didn't trigger scale-up: 2 Insufficient nvidia.com/gpu",
            "no-scale-up",
            "2 Insufficient",
        ),
    ],
)
def test_what_cluster_autoscaler_has_said(reason, message, state, words):
    said = event(reason, message, kind="Normal")
    answer = pending_head(said | {"lastTimestamp": ago(60)}).why()

    assert answer.state == state
    assert words in answer.causes[0].text
    assert pending_head(said | {"lastTimestamp": ago(3000)}).why().state == "unknown"


def test_what_cannot_be_read_is_listed_and_nothing_is_guessed():
    answer = pending_head(Node=None, Queue=None).why()

    assert (answer.state, answer.causes) == ("unknown", [])
    assert any(FULL in one.text for one in answer.details)
    assert answer.unread[1:] == [f"{k} (these credentials may not)" for k in ("Nodes", "Queues")]


def test_a_node_whose_device_plugin_is_not_up_offers_no_gpu():
    node = {"apiVersion": "v1", "metadata": {"name": "a"}, "status": {"allocatable": {"cpu": 8}}}

    assert pending_head(Node=[node]).why().state == "resource-not-offered"


def test_the_wait_does_not_take_a_job_that_kueue_holds_for_a_success(monkeypatch):
    job = ray_cluster(jobDeploymentStatus="Suspended") | {"kind": "RayJob"}
    job["spec"] = {"suspend": True}
    assert Cluster([], job).why().state == "suspended"
    assert Cluster([], job).wait(monkeypatch) is None

    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "research"}
    assert "Kueue has made no Workload" in Cluster([], job).wait(monkeypatch, 60)


def test_a_failed_jobs_message_is_masked_by_its_templates_secrets_or_withheld():
    message = "Job entrypoint command failed with exit code 1\nusing s3cr3t-v4lue"
    job = ray_cluster(jobDeploymentStatus="Failed", jobStatus="FAILED", message=message)
    job |= {"kind": "RayJob", "spec": {"rayClusterSpec": {"headGroupSpec": {"template": pod()}}}}
    cluster = Cluster([], job)
    assert cluster.why().causes[0].log == ("using [secret]",)

    cluster.secret = None
    (line,) = cluster.why().causes[0].log
    assert "not shown" in line


def test_a_recent_memory_kill_is_reported_though_the_pod_is_ready_again():
    def restarted(seconds):
        last = exited(137, 0)
        last["terminated"] |= {"reason": "OOMKilled", "finishedAt": ago(seconds)}
        return Cluster([pod(restarts=1, last=last)]).why()

    assert restarted(60).state == "oom-killed"
    assert restarted(7200).state == "ready"


def test_both_schedulers_counts_are_read():
    kube = (
        "0/7 nodes are available: 1 node(s) had untolerated taint {a.io/b: c}, 6 Insufficient "
        "nvidia.com/gpu. preemption: 0/7 nodes are available: 7 No preemption victims found."
    )
    volcano = "0/7 nodes are unavailable: 1 node(s) were unschedulable, 6 Insufficient cpu."

    assert verdict_on([pod(unscheduled=kube)]).reasons == {
        "node(s) had untolerated taint {a.io/b: c}": 1,
        "Insufficient nvidia.com/gpu": 6,
    }
    assert verdict_on([pod(unscheduled=volcano)]).about("unschedulable|cpu").keys() == {
        "node(s) were unschedulable",
        "Insufficient cpu",
    }


def test_a_dead_api_server_gives_a_message_without_the_token(tmp_path, capsys):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unanswered.getsockname()[1]}"
        config = {
            "clusters": [{"name": "a", "cluster": {"server": server}}],
            "users": [{"name": "a", "user": {"token": "t0ken-of-mine"}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
        (tmp_path / "config").write_text(json.dumps(config))

        assert main(["why", "train", "--kubeconfig", str(tmp_path / "config")]) == 2

    output, errors = capsys.readouterr()
    assert f"The cluster at {server} is out of reach" in errors
    assert "t0ken" not in output + errors


@pytest.mark.parametrize(
    ("status", "head", "state", "target"),
    [
        ("SUCCEEDED", pod(), "succeeded", "Job"),
        ("FAILED", pod(), "program-failed", "Job"),
        ("STOPPED", pod(), "stopped", "Job"),
        ("RUNNING", pod(), "running", "Job"),
        ("PENDING", pod(state={"waiting": {"reason": "ErrImagePull"}}), "image", "RayCluster"),
    ],
)
def test_a_job_on_a_standing_cluster(monkeypatch, capsys, status, head, state, target):
    ready = [{"type": name, "status": "True"} for name in ("HeadPodReady", "RayClusterProvisioned")]
    subject = ray_cluster(state="ready", conditions=ready)
    subject["metadata"]["creationTimestamp"] = ago(600)
    cluster = Cluster([head], subject, RayCluster=[subject])
    details = {"submission_id": "mine", "status": status, "message": f"It broke\n{cluster.secret}"}
    job = ClusterJob(SimpleNamespace(get=lambda _: details), "train", "mine")
    monkeypatch.setattr("rayfleet.cli.why.cluster_session", lambda _: nullcontext(cluster))
    monkeypatch.setattr("rayfleet.cli.why.find_job", lambda *_: job)

    assert main(["why", "mine", "--format", "json"]) == 0

    output = capsys.readouterr().out
    assert (json.loads(output)["state"], json.loads(output)["object"].split("/")[0]) == (
        state,
        target,
    )
    assert cluster.secret not in output


def test_the_manual_has_each_cause_in_its_order():
    page = (ROOT / "docs" / "why.md").read_text()

    assert re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE) == [cause.id for cause in Cause]
