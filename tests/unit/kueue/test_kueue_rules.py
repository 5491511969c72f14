"""Kueue's quotas and admission rules, on plain manifests and on stacks."""

import pytest
import yaml

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.conventions.operators import CONFIG_KEY
from rayfleet.render.kueue.config import kueue_config
from rayfleet.render.patch import merged
from rayfleet.spec.kueue import KueueSpec
from tests.support import teams
from tests.support.kueue import (
    GPU,
    QUEUE_LABEL,
    TWO_GPU_POOLS,
    cluster,
    cluster_queue,
    job,
    kueue_object,
    on,
    ray_job,
)
from tests.support.rules import as_yaml, findings_for
from tests.support.stacks import POOLS, bundle_of, loaded

TYPE = "node.kubernetes.io/instance-type"
ON_GPUS = {"tolerations": [{"key": GPU, "operator": "Exists"}]}
LOCAL = kueue_object("LocalQueue", "research", {"clusterQueue": "gpus"}, "ml")
L4 = kueue_object("ResourceFlavor", "l4", {"nodeLabels": {TYPE: "g6.12xlarge"}} | ON_GPUS)
L40S = kueue_object("ResourceFlavor", "l40s", {"nodeLabels": {TYPE: "g6e.48xlarge"}} | ON_GPUS)
BOTH = cluster_queue(flavors={"l4": 8, "l40s": 8})
NODES = bundle_of(clusters=on(TWO_GPU_POOLS)).nodes
OVER = "error fit/exceeds-queue-capability"


def config(**patch):
    text = yaml.safe_dump(merged(kueue_config(KueueSpec()), patch))
    metadata = {"name": "kueue-manager-config", "namespace": "kueue-system"}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata,
        "data": {CONFIG_KEY: text},
    }


def verdict(findings):
    own = (f for f in findings if f.rule.startswith(("kueue/", "fit/", "teams/")))
    return {
        f"{f.severity} {f.rule}": f"{f.message} {f.fix}" for f in own if f.severity != "unchecked"
    }


def judged(*objects, pools=()):
    text = as_yaml(LOCAL, L4, L40S, *objects)
    return verdict(f for only in ("kueue/", "fit/") for f in findings_for(text, only, pools=pools))


def in_cohort(**quota):
    lender = cluster_queue(
        "other", {"l4": {"nominalQuota": 8} | quota.pop("other", {})}, cohortName="all"
    )
    return [cluster_queue(flavors={"l4": {"nominalQuota": 8} | quota}, cohortName="all"), lender]


def edited(body, cluster=None, **patch):
    return merged(body, patch | ({"spec": {"rayClusterSpec": cluster}} if cluster else {}))


def as_pods(body, **labels):
    """With the label on the workers, and not on the job."""
    metadata = {"labels": {QUEUE_LABEL: "research"} | labels.pop("labels", {}), **labels}
    groups = {"workerGroupSpecs": [{"groupName": "gpu", "template": {"metadata": metadata}}]}
    return edited(body, groups, metadata={"labels": {QUEUE_LABEL: "$delete"}})


def grouped(count):
    return {
        "labels": {"kueue.x-k8s.io/pod-group-name": "g"},
        "annotations": {"kueue.x-k8s.io/pod-group-total-count": str(count)},
    }


ELASTIC = edited(
    ray_job(2),
    {"enableInTreeAutoscaling": True},
    metadata={"annotations": {"kueue.x-k8s.io/elastic-job": "true"}},
)
SCRATCH = {"containers": [{"name": "ray", "resources": {"limits": {"ephemeral-storage": "1Gi"}}}]}
WITH_SCRATCH = edited(ray_job(), {"headGroupSpec": {"template": {"spec": SCRATCH}}})
BARE_HEAD = {"headGroupSpec": {"rayStartParams": "$delete"}}


@pytest.mark.parametrize(
    ("objects", "rule", "words"),
    [
        ([cluster_queue(), ray_job(8)], None, ""),
        ([cluster_queue(), ray_job(9)], OVER, "the quota of ClusterQueue gpus is 8 in flavor l4"),
        ([BOTH, ray_job(9)], OVER, "does not split a group of pods among flavors"),
        ([BOTH, as_pods(ray_job(16))], None, ""),
        ([BOTH, as_pods(ray_job(17))], OVER, "16 in flavors l4, l40s"),
        ([BOTH, as_pods(ray_job(9), **grouped(9))], OVER, "does not split"),
        (
            [cluster_queue(), ray_job(pod={"nodeSelector": {TYPE: "p5.48xlarge"}})],
            OVER,
            "labels and taints",
        ),
        ([cluster_queue(), ray_job(pod={"nodeSelector": {"team": "ml"}})], None, ""),
        ([*in_cohort(), ray_job(16)], None, ""),
        (
            [*in_cohort(), ray_job(17)],
            "warning fit/exceeds-queue-capability",
            "cohort all can lend",
        ),
        ([*in_cohort(borrowingLimit=2), ray_job(11)], OVER, "is 10"),
        (
            [*in_cohort(other={"lendingLimit": 1}), ray_job(10)],
            "warning fit/exceeds-queue-capability",
            "is 9",
        ),
        (
            [cluster_queue(), WITH_SCRATCH],
            "warning fit/exceeds-queue-capability",
            "no quota of ephemeral",
        ),
        ([cluster_queue(), WITH_SCRATCH, config()], OVER, "no quota of ephemeral-storage"),
        (
            [cluster_queue(), WITH_SCRATCH, config(resources={"excludeResourcePrefixes": ["eph"]})],
            None,
            "",
        ),
        (
            [
                cluster_queue(),
                edited(ELASTIC, {"workerGroupSpecs": [{"groupName": "gpu", "maxReplicas": 9}]}),
            ],
            "warning fit/maximum-exceeds-queue",
            "whole or not at all",
        ),
        ([cluster_queue(), ELASTIC, config()], None, ""),
        (
            [
                cluster_queue(),
                ELASTIC,
                config(featureGates={"ElasticJobsViaWorkloadSlices": False}),
            ],
            "error kueue/autoscaling-not-elastic",
            "is off",
        ),
        (
            [cluster_queue(), ray_job(shutdownAfterJobFinishes=False)],
            "error kueue/refused-ray-spec",
            "keeps its cluster",
        ),
        ([cluster_queue(), as_pods(ray_job(shutdownAfterJobFinishes=False))], None, ""),
        (
            [cluster_queue(), edited(ray_job(), BARE_HEAD), config()],
            "error kueue/missing-ray-start-params",
            "{}",
        ),
        (
            [cluster_queue(), ray_job(queue="reserch")],
            "warning kueue/unknown-local-queue",
            "Did you mean 'research'",
        ),
        (
            [cluster_queue(), edited(ray_job(), metadata={"namespace": "b"})],
            "warning kueue/unknown-local-queue",
            "namespace ml",
        ),
        (
            [cluster_queue(namespaceSelector=None), ray_job()],
            "error kueue/queue-takes-no-workloads",
            "admits nothing",
        ),
        (
            [
                cluster_queue(
                    namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "b"}}
                ),
                ray_job(),
            ],
            "error kueue/queue-takes-no-workloads",
            "does not select ml",
        ),
        ([cluster_queue(namespaceSelector={"matchLabels": {"team": "b"}}), ray_job()], None, ""),
        (
            [cluster_queue(stopPolicy="Hold"), ray_job()],
            "warning kueue/queue-takes-no-workloads",
            "Hold",
        ),
        (
            [cluster_queue(), as_pods(ray_job(4), **grouped(5))],
            "error kueue/pod-group-size",
            "has 4 pods",
        ),
        (
            [cluster_queue(), ray_job(), config(integrations={"frameworks": ["pod"]})],
            "warning kueue/label-ignored",
            "ray.io/rayjob",
        ),
        ([cluster_queue(), ray_job(queue=None)], "warning kueue/bypassed", "names no LocalQueue"),
        (
            [cluster_queue(flavors={"l4": {"nominalQuota": 8, "borrowingLimit": 1}})],
            "error kueue/invalid-quota",
            "needs a cohort",
        ),
        (in_cohort(lendingLimit=9), "error kueue/invalid-quota", "lend more"),
        ([cluster_queue(flavors={"l40": 8})], "warning kueue/unknown-reference", "Did you mean"),
        (
            [cluster_queue(), kueue_object("Cohort", "a", {"parentName": "a"})],
            "error kueue/cohort-cycle",
            "circle",
        ),
    ],
)
def test_manifests(objects, rule, words):
    found = judged(*objects)

    assert list(found) == ([rule] if rule else [])
    assert words in found.get(rule, "")


def test_a_job_too_large_for_the_queue_that_its_misspelling_means_is_an_error():
    found = judged(cluster_queue(), ray_job(32, queue="reserch"))

    assert set(found) == {OVER, "warning kueue/unknown-local-queue"}


@pytest.mark.parametrize(
    ("objects", "rule", "words"),
    [
        ([BOTH, ray_job(2, gpus=4, pod=ON_GPUS)], None, ""),
        (
            [BOTH, ray_job(1, gpus=8, pod=ON_GPUS)],
            "error fit/flavor-cannot-run-pod",
            "the flavor l4",
        ),
        (
            [BOTH, ray_job(1, gpus=8, pod=ON_GPUS | {"nodeSelector": {TYPE: "g6e.48xlarge"}})],
            None,
            "",
        ),
        (
            [cluster_queue(flavors={"l4": 20})],
            "warning kueue/quota-not-served",
            "its nodes have 16",
        ),
        (
            [
                cluster_queue(flavors={"h100": 8}),
                kueue_object("ResourceFlavor", "h100", {"nodeLabels": {TYPE: "p5.48xlarge"}}),
            ],
            "error kueue/quota-not-served",
            "no pool has node.kubernetes.io/instance-type=p5.48xlarge",
        ),
        (
            [
                cluster_queue(flavors={"cpu": 8}),
                kueue_object("ResourceFlavor", "cpu", {"nodeLabels": {TYPE: "m7i.xlarge"}}),
            ],
            "error kueue/quota-not-served",
            "there is none on pool system",
        ),
    ],
)
def test_manifests_on_known_nodes(objects, rule, words):
    found = judged(*objects, pools=NODES)

    assert list(found) == ([rule] if rule else [])
    assert words in found.get(rule, "")


def of_stack(**sections):
    return verdict(check_stack(loaded(**sections), Review()))


CAPPED = {"queues": {"research": {"capability": {"gpu": 8}}}}


@pytest.mark.parametrize("home", [{"kueue": CAPPED}, {"volcano": CAPPED, "kueue": {}}])
@pytest.mark.parametrize(
    ("ray", "rule"),
    [
        ({"jobs": {"a": job(8), "b": job(8)}}, None),
        ({"jobs": {"a": job(9)}}, OVER),
        ({"clusters": {"a": cluster(9)}}, OVER),
        ({"clusters": {"a": cluster({"min": 0, "max": 9})}}, "warning fit/maximum-exceeds-queue"),
        ({"clusters": {"a": cluster(5), "b": cluster(5)}}, "warning fit/not-all-at-once"),
        ({"clusters": {"a": cluster(5, upgrade="sideBySide")}}, "warning fit/no-room-for-upgrade"),
    ],
)
def test_a_stack_gets_the_same_verdict_with_and_without_volcano(home, ray, rule):
    found = of_stack(**home, ray=ray)

    assert list(found) == ([rule] if rule else [])
    assert not rule or "capability of queue research" in found[rule]


def test_a_gang_above_the_pool_is_reported_once():
    assert len(of_stack(kueue="queues: {research: {}}", ray={"jobs": {"a": job(17)}})) == 1


def test_without_kueue_a_capped_queue_gets_the_dollars_at_stake_and_the_line():
    pools = POOLS | {"gpu": POOLS["gpu"] | {"max": 6}}

    (text,) = of_stack(clusters=on(pools), volcano=CAPPED).values()

    assert "16 nvidia.com/gpu idle, which list at $13,437 a month" in text
    assert "`rayfleet:kueue: {}`" in text


@pytest.mark.parametrize("size", [{"min": 4, "max": 4}, {"min": 0, "max": 2}])
def test_no_node_is_at_stake_in_a_pool_that_cannot_outgrow_the_queue(size):
    assert of_stack(clusters=on(POOLS | {"gpu": POOLS["gpu"] | size}), volcano=CAPPED) == {}


@pytest.mark.parametrize(("team", "refused"), [({}, True), ({"kueue": False}, False)])
def test_a_teams_gpus_go_through_kueue(team, refused):
    found = of_stack(
        volcano=CAPPED,
        kueue={},
        teams={"vision": {"queues": ["research"]} | team},
        ray={"jobs": {"a": job(namespace="vision", kueue=False)}},
    )

    assert ("error teams/bypasses-kueue" in found) is refused


def test_a_nodepool_of_several_types_counts_once():
    several = {
        "instanceTypes": ["g6.2xlarge", "g6.48xlarge"],
        "limits": {"gpu": 24},
        "existing": True,
    }
    clusters = on(POOLS | {"gpu": {"max": 24, "karpenter": several}})
    flavor = kueue_object("ResourceFlavor", "any", {})

    (text,) = of_stack(clusters=clusters, volcano=CAPPED).values()
    (quota,) = judged(
        flavor, cluster_queue(flavors={"any": 25}), pools=bundle_of(clusters=clusters).nodes
    ).values()

    assert "In pool gpu, that can leave 16 nvidia.com/gpu idle" in text
    assert "its nodes have 24" in quota


GKE = on(
    {
        "cpu": {"cpu": 7, "memory": "28Gi", "min": 2, "max": 5, "labels": {"pool": "default"}},
        "gpu": {"cpu": 47, "memory": "180Gi", "gpu": 4, "max": 4, "labels": {"accelerator": "l4"}},
    }
)


def test_a_job_that_autoscales_and_stays_needs_queue_and_not_kueues_label():
    theirs = {"operator": {"install": False}}
    stays = job({"min": 1, "max": 8}, teardown=False)
    by_label = stays | {"queue": None, "labels": {QUEUE_LABEL: "research"}}
    kueue = theirs | {"existingQueues": ["research"]}

    assert of_stack(clusters=GKE, kueue=kueue, ray=theirs_with(stays)) == {}
    assert set(of_stack(clusters=GKE, ray=theirs_with(by_label))) == {
        "error kueue/autoscaling-not-elastic",
        "error kueue/refused-ray-spec",
    }


def theirs_with(one):
    return {"operator": {"install": False}, "jobs": {"train": one}}


@pytest.mark.parametrize(("gpus", "found"), [(8, []), (9, [OVER])])
def test_a_local_queue_named_default_takes_what_names_none(gpus, found):
    default = kueue_object("LocalQueue", "default", {"clusterQueue": "gpus"}, "ml")
    pod = teams.named("bare", teams.pod(teams.on_gpus(gpus)), "ml")

    for workload in (pod, ray_job(gpus, queue=None)):
        assert list(judged(cluster_queue(), default, workload)) == found


@pytest.mark.parametrize("queues", [{}, {"a": {}, "b": {"weight": 2}}])
@pytest.mark.parametrize(
    "pool",
    [
        {"instanceType": "trn1.32xlarge"},
        {"instanceType": "g6.xlarge", "timeSlicing": {"replicas": 4}},
        {"instanceType": "p5.48xlarge", "mig": {"profile": "1g.10gb"}},
        {"karpenter": {"families": ["inf2"]}},
        {"karpenter": {"instanceTypes": ["g6e.12xlarge", "g6e.48xlarge"], "limits": {"gpu": 13}}},
        {"karpenter": {"instanceTypes": ["g6.12xlarge", "g6.48xlarge"], "limits": {"cpu": 230}}},
        {"karpenter": {"families": ["g5"], "limits": {"memory": "500Gi"}}},
    ],
)
def test_the_nodes_serve_the_quotas_that_are_derived_from_them(pool, queues):
    clusters = on({"system": POOLS["system"], "devices": {"max": 3, **pool}})
    clusters["main"]["karpenter"] = {"nodeRole": "nodes", "discoveryTags": {"a": "b"}}

    assert "warning kueue/quota-not-served" not in of_stack(
        clusters=clusters, kueue={"queues": queues}
    )


@pytest.mark.parametrize(("tolerating", "rules"), [("a", []), ("b", ["fit/flavor-cannot-run-pod"])])
def test_a_pod_gets_the_tolerations_of_the_flavor_that_it_takes(tolerating, rules):
    tolerations = {tolerating: [{"key": "team", "operator": "Exists"}]}
    flavors = [
        kueue_object(
            "ResourceFlavor", name, {"nodeLabels": {"a": "b"}, "tolerations": tolerations.get(name)}
        )
        for name in "ab"
    ]
    node = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "n", "labels": {"a": "b"}},
        "spec": {"taints": [{"key": "team", "effect": "NoSchedule"}]},
        "status": {"allocatable": {"cpu": 16, "memory": "64Gi", GPU: 8, "pods": 20}},
    }
    text = as_yaml(node, LOCAL, *flavors, cluster_queue(flavors={"a": 4, "b": 4}), ray_job(2))
    assert list(dict.fromkeys(f.rule for f in findings_for(text, "fit/"))) == rules
