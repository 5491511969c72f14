# ruff: noqa: E501 (a row holds each piece of YAML on one line)
"""Small edits of sound manifests that the real parts refuse, or never start."""

import pytest

from tests.support.fault_table import (
    assert_fires_only_on_the_fault,
    deployment,
    obj,
    rows,
    subjects,
    template,
    volcano_job,
)
from tests.support.faults.admission import job
from tests.support.rules import findings_in

QUEUE = obj("scheduling.volcano.sh/v1beta1", "Queue", "vision", namespace="")
TAINT = "{key: a, effect: NoSchedule}"


def kueue(kind, name, spec="", namespace=""):
    return obj("kueue.x-k8s.io/v1beta2", kind, name, f"spec: {{{spec}}}", namespace=namespace)


def queued(name, more=""):
    labels = f"labels: {{kueue.x-k8s.io/queue-name: {name}, {more}}}"
    return obj("batch/v1", "Job", "a", f"spec: {{template: {template()}}}", labels)


def node_pool(node):
    return obj("karpenter.sh/v1", "NodePool", "a", f"spec: {{template: {{spec: {{{node}}}}}}}")


def in_group(name):
    note = f"metadata: {{annotations: {{scheduling.k8s.io/group-name: {name}}}, "
    return deployment().replace("template: {metadata: {", f"template: {{{note}")


# fmt: off
FAULTS = [
    *rows(
        "kueue",
        ("invalid-label", "error", "LocalQueue's name", queued("«A|a»ds")),
        ("invalid-label", "error", "no unit", queued("ads", "kueue.x-k8s.io/max-exec-time-seconds: '2«h|»'")),
        ("unknown-local-queue", "warning", "or use ads", kueue("LocalQueue", "ads", namespace="ml"), queued("«speech|ads»")),
        ("unknown-reference", "warning", "or use gpus", kueue("ClusterQueue", "gpus"), kueue("LocalQueue", "a", "clusterQueue: «speech|gpus»", "ml")),
    ),
    *rows(
        "volcano",
        ("min-available-above-replicas", "error", "minSuccess 9", volcano_job(settings="minSuccess: «9|1»")),
        ("invalid-policy", "warning", "'Restart'", volcano_job(settings="policies: [{exitCode: 1, action: Restart«|Job»}]")),
        ("unknown-queue", "warning", "or use vision", QUEUE, volcano_job(settings="queue: «speech|vision»")),
        ("unknown-pod-group", "warning", "or use shards", obj("scheduling.volcano.sh/v1beta1", "PodGroup", "shards"), in_group("«index|shards»")),
    ),
    *rows(
        "karpenter",
        ("invalid-node-pool", "warning", "Write karpenter.k8s.aws", obj("karpenter.k8s.aws/v1", "EC2NodeClass", "a"), node_pool("nodeClassRef: {group: karpenter.«sh|k8s.aws», kind: EC2NodeClass, name: a}")),
        ("invalid-node-pool", "error", "expires", node_pool("expireAfter: «|1»0h")),
    ),
    *rows(
        "kubernetes",
        ("invalid-toleration", "error", "no key", kueue("ResourceFlavor", "a", "tolerations: [{«|key: a, »value: b}]")),
        ("misspelt-reference", "warning", "or use urgent", obj("scheduling.k8s.io/v1", "PriorityClass", "urgent", "value: 1", namespace=""), deployment(spec="priorityClassName: «high|system-node-critical»")),
    ),
    *rows(
        "schema",
        ("invalid-value", "error", "minimum of 1", job("activeDeadlineSeconds: «0|1»")),
        ("invalid-value", "error", "same key and effect", kueue("ResourceFlavor", "a", f"nodeTaints: [{TAINT}«, {TAINT}|»]")),
        ("invalid-combination", "error", "spec is required", obj("ray.io/v1", "RayJob", "a", "«|spec: {entrypoint: a}»")),
    ),
]
# fmt: on


@pytest.mark.parametrize("row", FAULTS, ids=str)
def test_a_fault_is_reported_and_its_near_miss_is_not(row):
    assert_fires_only_on_the_fault(row)


def test_volcano_names_a_task_whose_name_is_empty():
    text = volcano_job(tasks=f"{{name: '', replicas: 1, template: {template()}}}")
    assert findings_in(subjects(text), "schema/") == []


def test_a_queue_in_use_says_nothing_about_one_outside_the_input():
    jobs = [volcano_job(settings=f"queue: {name}") for name in ("vision", "speech")]
    found = findings_in(subjects("\n---\n".join([QUEUE, *jobs])), "volcano/unknown-queue")
    assert [finding.severity for finding in found] == ["unchecked"]
