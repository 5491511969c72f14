"""`rayfleet why` with a team member's credentials, on the real API server, KubeRay and Volcano."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.members import member
from tests.support.pods import live_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.ray_dashboard import add_stand_in_endpoint, stand_in_dashboard
from tests.support.sandbox import apply, eventually, get_json, kubectl
from tests.support.teams import named, on_gpus
from tests.support.why import require_answer, why
from tests.support.why_situations import (
    IN_CI,
    PLATFORM,
    SITUATIONS,
    cluster,
    edited,
    job,
    small,
)

LONG = pytest.mark.long
PATIENCE = 180
GPU_NODES = [f"gpu-{n}" for n in range(4)]
_KINDS = "raycronjobs,rayjobs,rayservices,rayclusters,cronvcjob,vcjob,pvc,resourcequota"


@pytest.fixture(scope="module")
def asker(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    project = PulumiProject(folder, sandbox.environment(), "why")
    project.configure(**PLATFORM)
    try:
        project.up()
        yield member(sandbox, folder, "default", "asker")
    finally:
        kubectl(sandbox, "delete", "serviceaccount/asker", "--ignore-not-found")
        project.destroy()


@contextmanager
def cleared_afterwards(sandbox):
    try:
        yield
    finally:
        for team in PLATFORM["teams"]:
            kubectl(sandbox, "delete", _KINDS, "--all", "--wait=false", "-n", team)
        for team in PLATFORM["teams"]:
            eventually(lambda: not get_json(sandbox, "pods", "-n", team), timeout=PATIENCE)  # noqa: B023


def hold(sandbox, name, body, namespace="vision"):
    apply(sandbox, named(name, body, namespace))
    require_answer(sandbox, name, namespace, "running")


@contextmanager
def side_by_side(sandbox, asker, names):
    """Gives the time by which all of them have come about."""
    with cleared_afterwards(sandbox):
        hold(sandbox, "holder", SITUATIONS["holder"].body)
        apply(asker, *(SITUATIONS[name].body for name in names if name != "holder"))
        yield time.monotonic() + PATIENCE


def require_cause(asker, name, until):
    situation = SITUATIONS[name]
    require_answer(asker, name, "vision", situation.state, *situation.words, until=until)


class TestCommonCauses:
    @pytest.fixture(scope="class")
    @classmethod
    def until(cls, sandbox, asker):
        with side_by_side(sandbox, asker, IN_CI) as until:
            yield until

    @pytest.mark.parametrize("name", IN_CI)
    def test_the_cause_is_named(self, asker, until, name):
        require_cause(asker, name, until)

    def test_it_says_what_a_member_cannot_read(self, sandbox, asker, until):
        assert "Not read: Nodes (these credentials may not)" in why(asker, "behind", "vision")
        assert "Nodes (" not in why(sandbox, "behind", "vision")

    def test_another_teams_workload_is_not_the_members_to_ask_about(self, asker, until):
        command = [Path(sys.executable).with_name("rayfleet"), "why", "a", "-n", "speech"]
        done = subprocess.run(command, env=asker.environment(), capture_output=True, text=True)

        assert (done.returncode, done.stdout) == (2, "")
        assert "In namespace speech: These credentials may not list rayjobs." in done.stderr


@LONG
class TestOtherCauses:
    NAMES = tuple(name for name in SITUATIONS if name not in IN_CI)

    @pytest.fixture(scope="class")
    @classmethod
    def until(cls, sandbox, asker):
        command = {
            "apiVersion": "bus.volcano.sh/v1alpha1",
            "kind": "Command",
            "metadata": {"name": "close", "namespace": "default"},
            "action": "CloseQueue",
            "target": {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue"}
            | {"name": "closed", "uid": get_json(sandbox, "queue/closed")["metadata"]["uid"]},
        }
        claim = {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "unbound", "namespace": "vision"},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}},
        }
        apply(sandbox, command, claim)
        kubectl(sandbox, "delete", "queue/gone")
        eventually(lambda: get_json(sandbox, "queue/closed")["status"]["state"] == "Closed")
        with side_by_side(sandbox, asker, cls.NAMES) as until:
            yield until

    @pytest.mark.parametrize("name", NAMES)
    def test_the_cause_is_named(self, asker, until, name):
        require_cause(asker, name, until)


@LONG
class TestOneAfterAnother:
    @pytest.fixture(autouse=True)
    def _cleared(self, sandbox, asker):
        with cleared_afterwards(sandbox):
            yield

    def test_a_full_pool_names_the_queues_but_not_the_other_teams_jobs(self, sandbox, asker):
        hold(sandbox, "confidential", job(on_gpus(4), "speech", replicas=2), "speech")
        hold(sandbox, "mine", job(on_gpus(4), replicas=2))
        apply(asker, named("next", job(on_gpus(2))))

        text = require_answer(
            asker,
            "next",
            "vision",
            "pool-at-max",
            r"needs 2 nvidia.com/gpu, and 16 of the 16 on pool gpu \(4 x g6.12xlarge\) are held",
            "8 by queue speech, 8 by queue wide; in this namespace, 8 by Job mine",
            "raise the max of pool gpu to 5",
        )
        assert "confidential" not in text

    def test_free_gpus_that_are_scattered_over_the_nodes(self, sandbox, asker):
        hold(sandbox, "threes", job(on_gpus(3), "speech", replicas=4), "speech")
        apply(asker, named("pair", job(on_gpus(2), "pair")))

        words = "2 on one node, and too few of the 6 nodes have that free"
        require_answer(asker, "pair", "vision", "pool-at-max", words, "12 by queue speech")

    def test_borrowed_gpus_that_were_taken_back(self, sandbox, asker):
        hold(sandbox, "sweep", job(on_gpus(4), replicas=4, minAvailable=1))
        hold(sandbox, "lender", job(on_gpus(4), "speech", replicas=2), "speech")

        words = "2 evictions: Volcano took back room that its queue had borrowed"
        require_answer(asker, "sweep", "vision", "pool-at-max", "Task main has 2 pending", words)

    def test_a_ready_cluster_whose_next_worker_waits(self, asker):
        body = edited(cluster(queue="pair", worker=on_gpus(1)), enableInTreeAutoscaling=True)
        apply(asker, named("grown", edited(body, "workerGroupSpecs", 0, replicas=3, maxReplicas=4)))

        words = "group gpu has 1 pending pod. The next needs 1 nvidia.com/gpu.* 2 by itself"
        require_answer(asker, "grown", "vision", "queue-full", words)

    def test_a_namespaces_quota(self, sandbox, asker):
        hard = {"hard": {"requests.nvidia.com/gpu": 3}}
        quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {}, "spec": hard}
        apply(sandbox, named("team", quota))
        eventually(
            lambda: get_json(sandbox, "resourcequota/team", "-nvision")["status"].get("used")
        )
        hold(sandbox, "first", job(on_gpus(2)))
        apply(asker, named("ray", cluster(worker=on_gpus(2))), named("mpi", job(on_gpus(2))))

        words = "2 of the 3 in ResourceQuota team are taken: 2 by Job first"
        for name in ("ray", "mpi"):
            require_answer(asker, name, "vision", "resource-quota", words)

    @pytest.mark.parametrize(
        ("spoil", "mend", "state", "for_member", "for_admin"),
        [
            (["cordon"], ["uncordon"], "node-unavailable", "4 were unschedulable", "gpu-0"),
            (
                ["taint nodes", "repair=yes:NoSchedule"],
                ["taint nodes", "repair-"],
                "taint",
                "untolerated taint",
                "repair=yes:NoSchedule",
            ),
        ],
        ids=["cordon", "taint"],
    )
    def test_nodes_that_differ_from_their_pool(
        self, sandbox, asker, spoil, mend, state, for_member, for_admin
    ):
        def on_nodes(verb, *arguments):
            kubectl(sandbox, *verb.split(), *GPU_NODES, *arguments)

        on_nodes(*spoil)
        try:
            apply(asker, named("kept-off", job(on_gpus(1))))
            require_answer(asker, "kept-off", "vision", state, for_member)
            require_answer(sandbox, "kept-off", "vision", state, for_admin)
        finally:
            on_nodes(*mend)
        require_answer(asker, "kept-off", "vision", "running")

    def test_an_upgrade_that_waits_for_the_room_of_the_cluster_it_replaces(self, sandbox, asker):
        config = "applications: [{name: a, import_path: 'main:app'}]"
        body = edited(cluster("RayService", "single", on_gpus(1)), serveConfigV2=config)
        with stand_in_dashboard(sandbox):
            add_stand_in_endpoint(sandbox, "model", "vision")
            apply(asker, named("model", body))
            require_answer(asker, "rayservice/model", "vision", "ready")
            (old,) = (one["metadata"]["name"] for one in get_json(asker, "rayclusters", "-nvision"))
            image = "/spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/image"
            edit = json.dumps([{"op": "replace", "path": image, "value": "ray:2"}])
            kubectl(asker, "patch", "rayservice/model", "-nvision", "--type=json", "--patch", edit)

            require_answer(
                asker,
                "model",
                "vision",
                "upgrade",
                f"RayCluster {old} keeps the traffic",
                f"queue single is 1, and 1 are held: 1 by RayCluster {old}",
            )

    def test_a_memory_kill_in_a_status_that_stands_in_for_a_kubelets(self, sandbox, asker):
        hold(sandbox, "hungry", job(small(restartPolicy="Never"), maxRetry=1))
        (pod,) = live_pods(sandbox, "vision", "volcano.sh/job-name=hungry")
        (status,) = pod["status"]["containerStatuses"]
        killed = {"state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}, "ready": False}
        patch = json.dumps({"status": {"phase": "Failed", "containerStatuses": [status | killed]}})
        target = ["pod/hungry-main-0", "-nvision", "--subresource=status", "--type=merge"]
        kubectl(sandbox, "patch", *target, "--patch", patch)

        require_answer(asker, "hungry", "vision", "oom-killed", "at its memory limit of 100Mi")

    def test_the_deploys_wait_names_the_same_cause(self, sandbox, asker, tmp_path):
        hold(sandbox, "holder", SITUATIONS["holder"].body)
        project = PulumiProject(tmp_path, sandbox.environment(), "why-wait")
        workers = {"gpu": {"pool": "gpu", "gpu": 1, "cpu": 1, "memory": "4Gi", "replicas": 1}}
        waits = {"version": "2.58.0", "queue": "pair", "timeoutSeconds": 30, "workers": workers}
        project.configure(
            volcano={"operator": {"install": False}, "existingQueues": ["pair"]},
            ray={"operator": {"install": False}, "clusters": {"waits": waits}},
        )
        try:
            output = project.up(succeeds=False)
        finally:
            project.destroy()

        assert (
            "queue pair is 2, and 2 are held: 2 by other namespaces (Job vision/holder)" in output
        )
        assert "Raise the capability of queue pair to 3" in output
