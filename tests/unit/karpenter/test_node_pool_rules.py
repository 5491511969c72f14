"""NodePools in plain manifests, as capacity and under the rules. The cases are model-labelled."""

import itertools
import random

import pytest

from rayfleet.checks.fit.packing import Bin, Item, Limits, Packing
from rayfleet.checks.fit.search import fits
from tests.support.karpenter import (
    GPU,
    LABEL,
    PROTECTED,
    TYPE,
    found,
    gang,
    node_class,
    node_pool,
    requirement,
    volcano,
)

G6 = requirement(LABEL + "family", "g6")
ONE_TYPE = requirement(TYPE, "g6.12xlarge")
CAPACITY, ZONE = "karpenter.sh/capacity-type", "topology.k8s.aws/zone-id"
EFA = """networkInterfaces:
  - {networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}
  - {networkCardIndex: %d, deviceIndex: 1, interfaceType: efa-only}"""
DISK = "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: %s, encrypted: %s}}]"
CALM = {"disruption": {"consolidationPolicy": "WhenEmpty"}}


def verdict(*objects):
    return [f"{one.severity} {one.rule}" for one in found(objects, "fit/")]


def node(**status):
    labels = {"karpenter.sh/nodepool": "gpu", TYPE: "g6.12xlarge"}
    metadata = {"name": "n", "labels": labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


@pytest.mark.parametrize(
    ("limits", "replicas", "needs", "expected"),
    [
        ({GPU: 8}, 2, {GPU: 4}, []),
        ({GPU: 8}, 8, {GPU: 1}, []),
        ({GPU: 8}, 9, {GPU: 1}, ["error"]),
        ({GPU: 11}, 3, {GPU: 3}, ["error"]),
        ({GPU: 12}, 3, {GPU: 3}, []),
        ({"cpu": 96}, 2, {GPU: 4}, []),
        ({"cpu": 95}, 2, {GPU: 4}, ["error"]),
        ({"nodes": 2}, 16, {GPU: 1}, []),
        ({"nodes": 2}, 17, {GPU: 1}, ["error"]),
        ({}, 400, {GPU: 8}, []),
        # Six g6.12xlarge or g6.16xlarge would do, and Karpenter takes one g6.48xlarge for four.
        ({GPU: 8}, 6, {GPU: 1, "cpu": 40}, ["warning"]),
    ],
)
def test_the_types_of_a_node_pool_share_its_limits(limits, replicas, needs, expected):
    findings = verdict(node_pool(G6, limits=limits), gang(replicas, needs))
    assert [text.split()[0] for text in findings] == expected


def test_a_head_may_take_a_small_node_beside_the_workers_large_ones():
    workers = gang(2, {"cpu": "47.5", GPU: 4})
    types = requirement(TYPE, "g6.xlarge", "g6.12xlarge")
    assert verdict(node_pool(types, limits={"cpu": 100}), workers) == []
    assert verdict(node_pool(types, limits={"cpu": 99}), workers)[0].startswith("error")


@pytest.mark.parametrize(
    ("selector", "fits"),
    [
        ({LABEL + "gpu-name": "l4"}, True),
        ({LABEL + "gpu-name": "h100"}, False),
        ({TYPE: "g6.24xlarge"}, True),
        ({TYPE: "g6.xlarge"}, False),
        ({CAPACITY: "spot"}, True),
        ({CAPACITY: "reserved"}, False),
        ({"team": "b"}, True),
        ({"team": "c"}, False),
        ({"owner": "a"}, False),
    ],
)
def test_a_selector_narrows_the_types_and_the_choices(selector, fits):
    pool = node_pool(G6, requirement("team", "a", "b"))
    findings = verdict(pool, gang(1, {GPU: 4}, nodeSelector=selector))
    assert [text.split()[0] for text in findings] == ([] if fits else ["error"])


@pytest.mark.parametrize(
    ("spec", "needs", "fits"),
    [
        ("{}", {"ephemeral-storage": "30Gi"}, False),
        (DISK % ("50Gi", "true"), {"ephemeral-storage": "30Gi"}, True),
        ("instanceStorePolicy: RAID0", {"ephemeral-storage": "1Ti"}, True),
        ("{}", {"cpu": 45}, True),
        ("kubelet: {systemReserved: {cpu: '3'}}", {"cpu": 45}, False),
        ("{}", {"vpc.amazonaws.com/efa": 1}, True),
        ("{}", {"hugepages-2Mi": "1Gi"}, False),
    ],
)
def test_the_node_class_sizes_the_nodes(spec, needs, fits):
    assert (verdict(node_pool(ONE_TYPE), node_class(spec), gang(1, needs)) == []) is fits


def test_an_overlay_adds_resources_and_a_taint_repels():
    spec = {"requirements": [ONE_TYPE], "capacity": {"hugepages-2Mi": "2Gi"}}
    overlay = node_pool() | {"kind": "NodeOverlay", "spec": spec}
    assert verdict(node_pool(G6), overlay, gang(1, {"hugepages-2Mi": "1Gi"})) == []
    tainted = node_pool(G6, node={"taints": [{"key": "a", "effect": "NoSchedule"}]})
    assert set(verdict(tainted, gang(1, {}))) == {"error fit/taint-not-tolerated"}


def test_a_node_of_a_node_pool_is_not_counted_twice_and_an_empty_pool_is_still_room():
    pool, running = node_pool(ONE_TYPE, limits={GPU: 8}), node(allocatable={"cpu": 47, GPU: 4})
    assert verdict(running, gang(2, {GPU: 4}))[0].startswith("error")
    assert verdict(pool, running, gang(2, {GPU: 4})) == []
    assert verdict(pool, running, gang(3, {GPU: 4}))[0].startswith("error")


def test_types_of_unknown_size_refuse_nothing_and_are_said_to_be_unchecked():
    objects = [node_pool(requirement(LABEL + "family", "g6", "g99")), gang(1, {GPU: 16})]
    assert verdict(*objects) == []
    (finding,) = found(objects, "karpenter/no-instance-type")
    assert finding.severity == "unchecked" and "g99" in finding.message


def test_auto_modes_labels_are_read():
    auto = {"nodeClassRef": {"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "a"}}
    pool = node_pool(requirement("eks.amazonaws.com/instance-family", "g6"), node=auto)
    selector = {"eks.amazonaws.com/instance-gpu-name": "l4"}
    assert verdict(pool, gang(1, {GPU: 8}, nodeSelector=selector)) == []
    assert verdict(pool, gang(1, {GPU: 9})) == ["error fit/pod-larger-than-any-node"]


ARM, FEW = requirement("kubernetes.io/arch", "arm64"), {"limits": {GPU: 8}}
HEAD, PROTECTED_HEAD = gang(1, {}), gang(1, {})
PROTECTED_HEAD["spec"]["headGroupSpec"]["template"]["metadata"] = PROTECTED
NEVER, LATEST = {"expireAfter": "Never"}, "amiSelectorTerms: [{alias: al2023@latest}]"
ON_DEMAND = requirement(CAPACITY, "on-demand")
FAULTS = [
    (
        "karpenter/no-instance-type",
        "has karpenter.k8s.aws/instance-family In (g6) and kubernetes.io/arch In (arm64).",
        [node_pool(G6, requirement(LABEL + "cpu", "4", operator="Gt"), ARM)],
        [node_pool(G6, requirement(LABEL + "cpu", "4", operator="Gt"))],
    ),
    (
        "karpenter/no-instance-type",
        "Did you mean g6.12xlarge",
        [node_pool(requirement(TYPE, "g6.12xlarg"))],
        [node_pool(ONE_TYPE)],
    ),
    (
        "karpenter/no-instance-type",
        "has 48 cpu, and the limit is 32",
        [node_pool(ONE_TYPE, limits={"cpu": 32})],
        [node_pool(ONE_TYPE, limits={"cpu": 0})],
    ),
    (
        "karpenter/no-instance-type",
        "minValues is 2",
        [node_pool(G6 | {"minValues": 2})],
        [node_pool(G6 | {"minValues": 1})],
    ),
    (
        "karpenter/no-instance-type",
        "capacity type ondemand",
        [node_pool(G6, requirement(CAPACITY, "ondemand"))],
        [node_pool(G6, ON_DEMAND)],
    ),
    (
        "karpenter/no-instance-type",
        "No node can have team In (b) and team In (a)",
        [node_pool(G6, requirement("team", "b"), labels={"team": "a"})],
        [node_pool(G6, requirement("team", "a"), labels={"team": "a"})],
    ),
    (
        "karpenter/restricted-label",
        "Did you mean karpenter.k8s.aws/instance-family",
        [node_pool(requirement(LABEL + "familly", "g6"))],
        [node_pool(G6)],
    ),
    (
        "karpenter/gang-gets-too-few-nodes",
        "lacks preempt",
        [node_pool(G6), *volcano("allocate, backfill")],
        [node_pool(G6), *volcano("allocate, backfill, preempt")],
    ),
    (
        "karpenter/gang-gets-too-few-nodes",
        "With reclaim",
        [node_pool(G6), *volcano("allocate, preempt, reclaim", "a", "b")],
        [node_pool(G6), *volcano("allocate, preempt, reclaim", "a")],
    ),
    ("karpenter/no-limits", "Nothing limits", [node_pool(G6)], [node_pool(G6, **FEW)]),
    (
        "karpenter/workload-disrupted",
        "moves pods",
        [node_pool(G6), HEAD],
        [node_pool(G6), PROTECTED_HEAD],
    ),
    (
        "karpenter/workload-disrupted",
        "after 720h",
        [node_pool(G6, **CALM), HEAD],
        [node_pool(G6, node=NEVER, **CALM), HEAD],
    ),
    (
        "karpenter/workload-disrupted",
        "each new release",
        [node_pool(G6, node=NEVER, **CALM), node_class(LATEST), HEAD],
        [node_pool(G6, node=NEVER, **CALM), node_class(), HEAD],
    ),
    (
        "karpenter/workload-disrupted",
        "within 1h",
        [node_pool(G6, node={"terminationGracePeriod": "1h"}), PROTECTED_HEAD],
        [node_pool(G6, node=NEVER | {"terminationGracePeriod": "1h"}), PROTECTED_HEAD],
    ),
    (
        "production/head-on-spot",
        "can only land on spot",
        [node_pool(G6), HEAD],
        [node_pool(G6, ON_DEMAND), HEAD],
    ),
    (
        "aws/too-many-gpus",
        "200 (gpu) + 100 (more) = 300 GPUs",
        [node_pool(G6, limits={GPU: 200}), node_pool(G6, name="more", limits={GPU: 100})],
        [node_pool(G6, limits={GPU: 200})],
    ),
    ("aws/too-many-gpus", "any number", [node_pool(G6)], [node_pool(G6, limits={"nodes": 32})]),
    (
        "aws/cost-above-ceiling",
        "USD a month",
        [node_pool(ONE_TYPE, limits={"nodes": 75})],
        [node_pool(ONE_TYPE, limits={"nodes": 74})],
    ),
    (
        "aws/instance-type-not-allowed",
        "t3.",
        [node_pool(requirement(LABEL + "family", "t3", "m7i"))],
        [node_pool(G6)],
    ),
    (
        "aws/imds-v1",
        "IMDSv2",
        [node_class("metadataOptions: {httpTokens: optional}")],
        [node_class()],
    ),
    (
        "aws/imds-reaches-pods",
        "hop limit of 2",
        [node_class("metadataOptions: {httpPutResponseHopLimit: 2}")],
        [node_class()],
    ),
    (
        "aws/unencrypted",
        "not encrypted",
        [node_class(DISK % ("1Ti", "false"))],
        [node_class(DISK % ("1Ti", "true"))],
    ),
    (
        "aws/missing-tag",
        "owner",
        [node_class("tags: {environment: a}")],
        [node_class("tags: {environment: a, owner: b}")],
    ),
    (
        "aws/retired-image",
        "Amazon Linux 2",
        [node_class(LATEST.replace("2023", "2"))],
        [node_class(LATEST)],
    ),
    (
        "aws/small-gpu-disk",
        "20 GiB",
        [node_pool(G6), node_class()],
        [node_pool(G6), node_class("instanceStorePolicy: RAID0")],
    ),
    ("aws/untainted-gpu-pool", "no taint", [node_pool(G6)], [node_pool(ARM)]),
    (
        "aws/efa-unsupported",
        "takes 1 from card 0",
        [node_pool(ONE_TYPE), node_class(EFA % 1)],
        [node_pool(ONE_TYPE), node_class(EFA % 0)],
    ),
    (
        "aws/efa-group-not-uniform",
        "spans use1-az1, use1-az2",
        [node_pool(ONE_TYPE, requirement(ZONE, "use1-az1", "use1-az2")), node_class(EFA % 0)],
        [node_pool(ONE_TYPE, requirement(ZONE, "use1-az1")), node_class(EFA % 0)],
    ),
    (
        "aws/reservation-mismatch",
        "selects none",
        [node_pool(G6, requirement(CAPACITY, "reserved")), node_class()],
        [node_pool(G6, requirement(CAPACITY, "reserved", "on-demand")), node_class()],
    ),
    (
        "aws/type-not-offered",
        "offered in use1-az3",
        [node_pool(ONE_TYPE, requirement(ZONE, "use1-az3"))],
        [node_pool(ONE_TYPE, requirement(ZONE, "use1-az3", "use1-az2"))],
    ),
]


@pytest.mark.parametrize(("rule", "words", "bad", "good"), FAULTS, ids=[row[1] for row in FAULTS])
def test_a_fault_is_named_and_its_near_miss_passes(rule, words, bad, good):
    (finding,) = found(bad, rule)
    assert words in f"{finding.message} {finding.fix}"
    assert found(good, rule) == []


def test_the_solver_under_limits_agrees_with_trying_every_set_of_nodes():
    outcomes = set()
    for seed in range(300):
        rng = random.Random(seed)
        limits = Limits("a", (rng.randint(2, 4), rng.randint(8, 24)))
        sizes = [(rng.randint(4, 12), rng.randint(3, 8)) for _ in range(3)]
        bins = [Bin(size, 4, limits, (1, size[0] + rng.randint(0, 2))) for size in sizes]
        bins = [Bin(b.room, b.within(limits.amounts), limits, b.cost) for b in bins]
        counts = [rng.randint(1, 3) for _ in range(rng.randint(2, 3))]
        items = tuple(
            Item((rng.randint(1, 6), rng.randint(0, 4)), n, n, frozenset(rng.sample(range(3), 2)))
            for n in counts
        )
        possible = any(
            fits(Packing(items, tuple(Bin(b.room, n) for b, n in zip(bins, nodes, strict=True))))
            for nodes in itertools.product(*(range(b.count + 1) for b in bins))
            if sum(nodes) <= limits.amounts[0]
            and sum(n * b.cost[1] for b, n in zip(bins, nodes, strict=True)) <= limits.amounts[1]
        )
        assert fits(Packing(items, tuple(bins))) is possible, seed
        outcomes.add(possible)
    assert outcomes == {True, False}
