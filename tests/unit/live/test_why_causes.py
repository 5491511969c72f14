"""The rarer causes, on model-written objects that follow upstream's messages."""

import pytest

from tests.support.observed import event, pod, ray_cluster
from tests.support.why_stand_in import Cluster, pending_head

GPU = "nvidia.com/gpu"
NOT_TRIED = "pod group is not ready, 1 Pending, 1 minAvailable; Pending: 1 Unschedulable"


def body(api_version, name, spec=None, status=None, **metadata):
    metadata = {"name": name, "namespace": "ml", "uid": name} | metadata
    return {"apiVersion": api_version, "metadata": metadata, "spec": spec or {}, "status": status}


def conditions(**by_type):
    rows = [{"type": kind, "status": str(s), "message": m} for kind, (s, m) in by_type.items()]
    return {"conditions": rows}


def queue(name, gpus, **spec):
    return body("scheduling.volcano.sh/v1beta1", name, spec, {"allocated": {GPU: gpus}})


def node(gpus):
    return body("v1", "a", status={"allocatable": {GPU: gpus}})


def said(cluster):
    answer = cluster.why()
    return answer.state, answer.causes[0].text


def in_gang(queues, gpus, message=NOT_TRIED, **gang):
    group = body("scheduling.volcano.sh/v1beta1", "ray-train-pg", {"queue": "a"} | gang)
    return pending_head(message=message, Queue=queues, Node=[node(gpus)], PodGroup=[group])


def test_nodes_outside_any_pool_are_full():
    state, text = said(in_gang([queue("a", 0), queue("b", 6)], 8))

    assert state == "nodes-full"
    assert "6 of the 8 on node a are held: 6 by queue b" in text


def test_free_gpus_that_volcano_divides_by_weight():
    state, text = said(in_gang([queue("a", 2, weight=1), queue("b", 0, weight=3)], 8))

    assert state == "queue-share"
    assert "6 are free" in text


def test_a_parent_queue_is_full_of_a_siblings_pods():
    queues = [queue("top", 6, capability={GPU: 8}), queue("a", 0, parent="top")]
    state, text = said(in_gang([*queues, queue("b", 6, parent="top")], 16))

    assert state == "queue-full"
    assert "queue top is 8, and 6 are held: 6 by queue b" in text


def test_a_hard_topology():
    state, text = said(in_gang([queue("a", 0)], 8, networkTopology={"highestTierAllowed": 1}))

    assert state == "constraint"
    assert "HyperNode of tier 1" in text


def test_kueues_quota_with_its_holders_here_elsewhere_and_in_the_cohort():
    def flavors(**amount):
        return [{"name": "l4", "resources": [{"name": GPU} | amount]}]

    def cluster_queue(name, held):
        spec = {"cohortName": "all", "resourceGroups": [{"flavors": flavors(nominalQuota=8)}]}
        return body("", name, spec, {"flavorsReservation": flavors(total=held)})

    def workload(owner, status):
        pods = {
            "count": 2,
            "template": {"spec": {"containers": [{"resources": {"limits": {GPU: 2}}}]}},
        }
        owners = [{"kind": "RayJob", "name": owner, "uid": owner}]
        return body(
            "", owner, {"queueName": "lab", "podSets": [pods]}, status, ownerReferences=owners
        )

    job = ray_cluster() | {"kind": "RayJob", "spec": {"suspend": True}}
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "lab"}
    message = f"pod set gpu: insufficient unused quota for {GPU} in flavor l4, 3 more needed"
    assigned = [{"flavors": {GPU: "l4"}, "resourceUsage": {GPU: 4}}]
    workloads = [
        workload("train", conditions(QuotaReserved=(False, message))),
        workload("first", {"admission": {"clusterQueue": "lab", "podSetAssignments": assigned}}),
    ]
    queues = {
        "LocalQueue": [body("", "lab", {"clusterQueue": "lab"})],
        "ClusterQueue": [cluster_queue("lab", 7), cluster_queue("other", 8)],
    }

    assert said(Cluster([], job, Workload=workloads, **queues)) == (
        "kueue-quota",
        f"it needs 4 {GPU} of flavor l4; ClusterQueue lab has a quota of 8, and holds 7: 4 by "
        "RayJob first, 3 by other namespaces. The rest of cohort all is held too: 8 by "
        "ClusterQueue other",
    )
    assert said(Cluster([], job, Workload=None))[0] == "kueue-admission"


def test_a_node_pool_at_its_limits():
    message = (
        "Failed to schedule pod, all available instance types exceed limits for nodepool "
        "(NodePool=gpu)"
    )
    pool = body("karpenter.sh/v1", "gpu", {"limits": {"cpu": 500, GPU: 8}}, {"resources": {GPU: 8}})
    state, text = said(pending_head(event("FailedScheduling", message), NodePool=[pool], Node=None))

    assert state == "pool-at-max"
    assert f"NodePool gpu has 8 of its limit of 8 {GPU}" in text


@pytest.mark.parametrize(
    ("status", "reason", "state", "words"),
    [
        ("True", "Launched", "nodes-coming", "gpu-x7k2p is booting"),
        ("Unknown", "AwaitingReconciliation", "nodes-coming", "is being launched"),
        ("Unknown", "VCPULimitExceeded", "launch-failed", "VCPULimitExceeded"),
    ],
)
def test_a_node_claim(status, reason, state, words):
    launched = {"conditions": [{"type": "Launched", "status": status, "reason": reason}]}
    nominated = event("Nominated", "Pod should schedule on: nodeclaim/gpu-x7k2p", kind="Normal")
    found = said(pending_head(nominated, NodeClaim=[body("", "gpu-x7k2p", status=launched)]))

    assert found[0] == state
    assert words in found[1]


def volcano_job(phase):
    spec = {"tasks": [{"name": "a", "replicas": 1}]}
    return body("batch.volcano.sh/v1alpha1", "mpi", spec, {"state": {"phase": phase}}) | {
        "kind": "Job"
    }


def test_a_quota_inside_volcanos_go_struct():
    message = (
        "Error creating pods: [failed to create pod mpi-a-0, err: &errors.StatusError{ErrStatus:"
        'v1.Status{Status:"Failure", Message:"pods \\"mpi-a-0\\" is forbidden: exceeded quota: '
        "team, requested: requests.cpu=2,requests.memory=1Gi, used: requests.cpu=2500m,"
        'requests.memory=3Gi, limited: requests.cpu=3,requests.memory=3Gi", Reason:"Forbidden"}}]'
    )
    refused = Cluster([], volcano_job("Pending"), [event("FailedCreate", message, of="mpi")])

    assert said(refused) == (
        "resource-quota",
        "its next pod needs 2 cpu, and 2.5 of the 3 in ResourceQuota team are taken",
    )


def test_jobs_that_were_stopped_or_never_submitted():
    failed = ray_cluster(jobDeploymentStatus="Failed", reason="SubmissionFailed")

    assert said(Cluster([], volcano_job("Aborted")))[0] == "stopped"
    assert said(Cluster([], failed | {"kind": "RayJob"}))[0] == "submission-failed"


def test_an_upgrade_behind_a_gateway_whose_application_fails():
    deployments = {"Scorer": {"status": "DEPLOY_FAILED", "message": "It failed 3 times\nKeyError"}}
    application = {"status": "DEPLOY_FAILED", "serveDeploymentStatuses": deployments}
    status = conditions(Ready=(True, "")) | {
        "activeServiceStatus": {"rayClusterName": "old"},
        "pendingServiceStatus": {
            "rayClusterName": "new",
            "applicationStatuses": {"a": application},
        },
    }
    spec = {"rayClusterConfig": {}, "upgradeStrategy": {"clusterUpgradeOptions": {"a": 1}}}
    service = body("ray.io/v1", "model", spec, status) | {"kind": "RayService"}
    gateway = body("", "model-gateway", status=conditions(Accepted=(False, "no such class")))

    upgrade, failure = Cluster([pod()], service, Gateway=[gateway]).why().causes

    assert "Gateway model-gateway is not Accepted: no such class" in upgrade.text
    assert (failure.cause.id, failure.log) == ("serve-failed", ("KeyError",))
