"""`rayfleet why` with a team member's credentials, on real Kueue and Karpenter."""

import pytest

from rayfleet.sandbox import karpenter
from rayfleet.sandbox.plan import plan_for
from rayfleet.sandbox.simulated_ec2 import SimulatedEc2
from tests.support.members import member
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import apply, kubectl, running_sandbox
from tests.support.stacks import loaded
from tests.support.teams import named, on_gpus
from tests.support.why import require_answer
from tests.support.why_situations import TYPE, cluster, edited, job

pytestmark = pytest.mark.long

KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"
THE_SANDBOXS = {"operator": {"install": False, "manageConfig": True}}
QUEUES = {
    "lab": {"deserved": {"gpu": 4}, "capability": {"gpu": 4}},
    "held": {"deserved": {"gpu": 1}},
    "open": {"deserved": {"gpu": 1}},
}
STACK = {
    "clusters": {
        "main": {
            "existing": {"context": "rayfleet-sandbox-elastic"},
            "karpenter": {"nodeRole": "sandbox", "discoveryTags": {"owner": "sandbox"}},
            "nodePools": {
                "system": {"instanceType": "m7i.2xlarge", "min": 2, "max": 2},
                "four": {"instanceType": "g6.12xlarge", "max": 1, "karpenter": {}},
                "slow": {"instanceType": "g5.xlarge", "max": 2, "karpenter": {}},
                "rare": {"instanceType": "g4dn.xlarge", "max": 2, "karpenter": {}},
            },
        }
    },
    "volcano": THE_SANDBOXS | {"queues": QUEUES},
    "kueue": THE_SANDBOXS,
    "ray": {"operator": {"install": False}},
    "teams": {
        "lab": {
            "queues": [*QUEUES],
            "kueue": False,
            "members": {"users": ["system:serviceaccount:default:a"]},
        }
    },
}


def on(instance_type, gpus):
    return on_gpus(gpus, nodeSelector={TYPE: instance_type})


def through_kueue(name, gpus, queue="lab", local=None):
    labels = {KUEUE_QUEUE: local or queue}
    body = cluster("RayJob", queue, on("g6.12xlarge", gpus), labels=labels)
    # Kueue's webhook would write null for these, which KubeRay's schema refuses.
    edited(body, "rayClusterSpec", "headGroupSpec", rayStartParams={})
    edited(body, "rayClusterSpec", "workerGroupSpecs", 0, rayStartParams={})
    return named(name, edited(body, shutdownAfterJobFinishes=True), "lab")


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why-elastic")
    with running_sandbox(folder / "sandbox", plan_for(loaded(**STACK).spec)) as running:
        project = PulumiProject(folder / "project", running.environment())
        project.configure(**STACK)
        project.up()
        yield running


@pytest.fixture(scope="module")
def asker(sandbox, tmp_path_factory):
    """Its first job holds the whole of queue lab, and of pool four."""
    who = member(sandbox, tmp_path_factory.mktemp("member"), "default", "a")
    apply(who, through_kueue("first", 4))
    running = ("--for=jsonpath={.status.jobDeploymentStatus}=Running", "--timeout=280s")
    kubectl(who, "wait", "rayjob/first", "-nlab", *running, timeout=300)
    return who


def test_a_quota_in_use_and_its_holder(asker):
    apply(asker, through_kueue("second", 2))

    words = "needs 2 nvidia.com/gpu.* ClusterQueue lab has a quota of 4, .* 4 by RayJob first"
    require_answer(asker, "second", "lab", "kueue-quota", words)


def test_gated_pods_of_a_cluster_wait_for_the_same_quota(asker):
    worker = on("g6.12xlarge", 1) | {"metadata": {"labels": {KUEUE_QUEUE: "lab"}}}
    apply(asker, named("standing", cluster(queue="lab", worker=worker), "lab"))

    require_answer(asker, "standing", "lab", "kueue-quota", "4 by RayJob first")


def test_a_job_above_all_that_its_queue_can_have(asker):
    two = {"replicas": 2, "minReplicas": 2, "maxReplicas": 2}
    apply(asker, edited(through_kueue("huge", 4), "rayClusterSpec", "workerGroupSpecs", 0, **two))

    require_answer(asker, "huge", "lab", "queue-too-small", "needs 8 nvidia.com/gpu.* at most 4")


def test_a_stopped_queue(sandbox, asker):
    hold = '{"spec": {"stopPolicy": "Hold"}}'
    kubectl(sandbox, "patch", "clusterqueue/held", "--type=merge", "--patch", hold)
    apply(asker, through_kueue("on-hold", 1, "held"))

    require_answer(asker, "on-hold", "lab", "queue-closed", "ClusterQueue held is not active")


def test_a_missing_local_queue(sandbox, asker):
    kubectl(sandbox, "delete", "localqueue/open", "-nlab")
    apply(asker, through_kueue("lost", 1, "open"))

    require_answer(asker, "lost", "lab", "no-queue", "no LocalQueue open; it has held, lab")


def around_kueue(sandbox, name, task):
    """Without Kueue's label, so that only the nodes hold it."""
    apply(sandbox, named(name, job(task, "open"), "lab"))


def test_a_node_pool_at_its_limits(sandbox, asker):
    around_kueue(sandbox, "one-more", on("g6.12xlarge", 1))

    words = "NodePool four has .* of its limit of .* Karpenter adds no node"
    require_answer(asker, "one-more", "lab", "pool-at-max", words, "4 by RayJob first")


def test_an_instance_type_that_is_sold_out(sandbox, asker):
    karpenter.configure(sandbox.cluster(), SimulatedEc2(sold_out=["g4dn.xlarge"]))
    around_kueue(sandbox, "unlucky", on("g4dn.xlarge", 1))

    require_answer(asker, "unlucky", "lab", "launch-failed", "g4dn.xlarge")


def test_a_node_on_its_way(sandbox, asker):
    karpenter.configure(sandbox.cluster(), SimulatedEc2(boot_seconds=600))
    around_kueue(sandbox, "patient", on("g5.xlarge", 1))

    words = r"Karpenter is starting 1 node: slow-\w+ \(g5.xlarge\) is booting"
    require_answer(asker, "patient", "lab", "nodes-coming", words)
