"""Kueue's objects, and the jobs that it has admitted, through `rayfleet import`."""

from copy import deepcopy

import pytest

from rayfleet.render.adopted.meaning import differences
from tests.support.adoption import comparable, imported, running_objects
from tests.support.stacks import bundle_of, data, spec_errors, stack_text

LABEL = "kueue.x-k8s.io/queue-name"
FLAVOR, QUEUE, LOCAL = data("""
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata: {name: spot}
  spec: {nodeLabels: {capacity: spot}}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata: {name: research}
  spec:
    cohortName: all
    namespaceSelector: {}
    resourceGroups:
      - coveredResources: [memory, cpu]
        flavors:
          - name: any
            resources:
              - {name: memory, nominalQuota: 1Ti, lendingLimit: 256Gi}
              - {name: cpu, nominalQuota: 500m}
      - coveredResources: [nvidia.com/gpu]
        flavors:
          - {name: spot, resources: [{name: nvidia.com/gpu, nominalQuota: 4, borrowingLimit: 4}]}
          - {name: reserved, resources: [{name: nvidia.com/gpu, nominalQuota: 0}]}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata: {name: mine, namespace: legacy}
  spec: {clusterQueue: research}
""")


def job():
    body = running_objects()["RayJob/tune"]
    body["metadata"]["labels"] = {LABEL: "mine"}
    return body


def test_quotas_come_in_the_words_of_queues_and_nothing_is_derived_beside_them():
    objects = [FLAVOR, QUEUE, LOCAL, job()]

    result = imported(*objects)

    assert result.config["rayfleet:kueue"] == data("""
        operator: {install: false}
        existingQueues: [mine]
        flavors: {spot: {adopted: true, nodeLabels: {capacity: spot}}}
        clusterQueues:
          research:
            adopted: true
            cohort: all
            flavors:
              - {name: any, guarantee: {memory: 768Gi}, deserved: {memory: 1Ti, cpu: 500m}}
              - {name: spot, deserved: {gpu: 4}, capability: {gpu: 8}}
              - {name: reserved, deserved: {gpu: 0}}
            resourceOrder: [memory, cpu]
    """)
    assert result.config["rayfleet:ray"]["jobs"]["tune"]["queue"] == "mine"
    assert "rayfleet:volcano" not in result.config
    assert comparable(result.objects()) == comparable(objects)


@pytest.mark.parametrize("kueues", [[FLAVOR], [QUEUE], [LOCAL], []])
def test_beside_volcano_a_label_names_the_local_queue(kueues):
    objects = [*kueues, job(), running_objects()["Queue/legacy-train"]]

    result = imported(*objects)

    assert result.config["rayfleet:ray"]["jobs"]["tune"]["labels"] == {LABEL: "mine"}
    assert comparable(result.objects()) == comparable(objects)


def test_what_kueue_writes_is_neither_imported_nor_a_difference():
    queue, admitted = deepcopy(QUEUE), job()
    queue["spec"] |= {"stopPolicy": "None", "preemption": {"withinClusterQueue": "Never"}}
    template = admitted["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]
    template["metadata"] = {"annotations": {"kueue.x-k8s.io/workload": "rayjob-tune-1"}}
    admitted["spec"]["suspend"] = False
    for body in (queue, admitted):
        body["metadata"]["uid"] = "1"

    assert comparable(imported(queue, admitted).objects()) == comparable([QUEUE, job()])
    template["spec"]["nodeSelector"] = {"capacity": "spot"}
    assert differences(job(), admitted) == []


def test_a_quota_that_no_key_can_hold_is_not_hidden_in_a_patch():
    queue = deepcopy(QUEUE)
    queue["spec"]["resourceGroups"][1]["flavors"][0]["resources"][0]["lendingLimit"] = 9

    result = imported(queue)

    assert "ClusterQueue/research (No keys give its resourceGroups)" in result.notes
    assert comparable(result.objects()) == comparable([queue])


def test_a_stack_can_make_such_objects_but_not_beside_derived_ones():
    own = {"clusterQueues": {"a": {"flavors": [{"name": "f", "deserved": {"gpu": 1}}]}}}

    manifests = bundle_of(kueue=own, volcano={"queues": {"b": {}}}).manifests

    assert [m.name for m in manifests if m.body["apiVersion"].startswith("kueue")] == ["a"]
    assert "derives no queues" in str(spec_errors(stack_text(kueue=own | {"queues": {"b": {}}})))
