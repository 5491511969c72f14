import json

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.spec.quantity import GI, parse_quantity
from tests.support.colocation import (
    AGENT_LABELS,
    BATCH_CPU,
    BATCH_MEMORY,
    EVERY_FEATURE,
    RAY,
    cluster_with,
    colocated_pool,
    eks_with,
    findings,
    refusal,
    volcano_job,
)
from tests.support.go_types import go_structs, mismatches
from tests.support.stacks import bundle_of, loaded, rendered

EVICTING = "volcano.sh/offline-job-evicting"
LEVEL = "volcano.sh/qos-level"


def agent_objects(**pools):
    return {m.name: m.body for m in bundle_of(clusters=cluster_with(**pools), volcano={}).manifests}


def agent_config(**pools):
    config_map = agent_objects(**pools)["volcano-agent-configuration"]
    return json.loads(config_map["data"]["colocation-config"])


def job_pod(qos, shared, **task):
    jobs = {"j": volcano_job({"qos": qos}, cpu=1.5, memory="2Gi", **task)}
    job = rendered("Job", clusters=cluster_with(shared=shared), volcano={"jobs": jobs})
    return job["spec"]["tasks"][0]["template"]


def offline_ray(**group):
    workers = {"w": {"pool": "shared", "cpu": 3.5, "memory": "10Gi", "max": 4} | group}
    return {
        "clusters": cluster_with(shared=colocated_pool()),
        "volcano": {},
        "ray": {"clusters": {"etl": RAY | {"qos": "offline", "workers": workers}}},
    }


def tolerated(pod):
    return {toleration["key"] for toleration in pod.get("tolerations", ())}


def test_the_agent_runs_on_just_the_colocated_pools_with_just_their_features():
    clusters = cluster_with(big=colocated_pool("p5.48xlarge", cpuBurst=True))
    (chart,) = bundle_of(clusters=clusters, volcano={}).charts
    custom = chart.values["custom"]
    nodes = custom["agent_affinity"]["nodeAffinity"][
        "requiredDuringSchedulingIgnoredDuringExecution"
    ]

    assert [t["matchExpressions"][0]["values"] for t in nodes["nodeSelectorTerms"]] == [
        ["p5.48xlarge"]
    ]
    assert {t["key"] for t in custom["agent_tolerations"]} == {"nvidia.com/gpu", EVICTING}
    assert custom["agent_supported_features"] == "CPUBurst,Eviction,OverSubscription,Resources"


def test_each_pool_has_its_own_settings():
    config = agent_config(
        a=colocated_pool(oversubscription=["cpu"], eviction={"cpu": {"low": 40, "high": 90}}),
        b=colocated_pool("m7i.8xlarge", oversubscription=[], cpuBurst=True),
    )
    a, b = config["nodesConfig"]

    assert a["overSubscriptionConfig"] == {"enable": True, "overSubscriptionTypes": "cpu"}
    assert a["evictingConfig"]["evictingCPUHighWatermark"] == 90
    assert (b["overSubscriptionConfig"]["enable"], b["cpuBurstConfig"]) == (False, {"enable": True})
    assert config["globalConfig"].keys() == {"overSubscriptionConfig", "evictingConfig"}


def test_the_agents_configuration_matches_upstreams_types():
    structs = go_structs("volcano/pkg/agent/config/api/types.go")
    config = agent_config(all=colocated_pool(**EVERY_FEATURE))
    broken = {"globalConfig": {"cpuBurst": {}, "cpuQosConfig": {"enable": "yes"}}}

    assert len(config["nodesConfig"][0]) == 9
    assert mismatches(config, "VolcanoAgentConfig", structs) == []
    assert len(mismatches(broken, "VolcanoAgentConfig", structs)) == 2


def test_the_agent_is_told_the_cgroup_driver_and_restarts_when_it_changes():
    drivers = ["systemd", "cgroupfs"]
    each = [agent_objects(shared=colocated_pool(cgroupDriver=driver)) for driver in drivers]

    assert [one["volcano-agent-environment"]["data"]["CGROUP_DRIVER"] for one in each] == drivers
    assert each[0]["volcano-agent"]["spec"] != each[1]["volcano-agent"]["spec"]


def test_eks_labels_the_nodes_and_buys_none_for_batch_resources():
    pool = {"instanceType": "m7i.4xlarge", "max": 3, "colocation": {}}
    (aws,) = render_loaded(loaded(clusters=eks_with(shared=pool), volcano={})).aws.values()
    labels = [r.inputs["labels"] for r in aws.resources if r.type.endswith(":NodeGroup")]

    assert [
        each["rayfleet.io/pool"] for each in labels if AGENT_LABELS.items() <= each.items()
    ] == ["shared"]
    assert "batch-cpu" not in repr(aws.resources)


@pytest.mark.parametrize(
    ("colocation", "words"),
    [
        ({"cpuQos": True}, "cpuQos: Only openEuler"),
        ({"memoryQos": True}, "Use memoryQosV2"),
        ({"networkQos": {}, "os": "ubuntu-24.04"}, "on ubuntu-24.04 it would do nothing"),
        ({"cpuBurst": True, "os": "amazon-linux-2"}, "needs kernel 5.14"),
        ({"cpuBurst": True, "kernel": "5.4"}, "has 5.4"),
        ({"memoryQosV2": True, "os": "openeuler"}, "needs cgroup v2"),
        ({"os": "linux"}, "Give kernel and cgroupVersion"),
        ({"os": None}, "depends on the nodes' system"),
        ({"oversubscription": [], "cpuThrottling": {}}, "only on nodes with oversubscription"),
        ({"eviction": {"cpu": {"low": 90, "high": 50}}}, "low 90 is above high 50"),
    ],
)
def test_what_a_pool_cannot_do_is_refused(colocation, words):
    clusters = cluster_with(shared=colocated_pool(**colocation))

    assert words in refusal(clusters=clusters, volcano={})


def test_pools_that_the_agent_would_not_serve_are_refused():
    unlabelled = cluster_with(a=colocated_pool() | {"labels": {}})
    mixed = cluster_with(a=colocated_pool(), b=colocated_pool(cgroupDriver="cgroupfs"))
    kubelet = {"nodeConfig": {"kubelet": {"config": {"cgroupDriver": "cgroupfs"}}}}

    assert "labelled volcano.sh/colocation=true" in refusal(clusters=unlabelled, volcano={})
    assert "one agent DaemonSet" in refusal(clusters=mixed, volcano={})
    assert "Add rayfleet:volcano" in refusal(clusters=cluster_with(a=colocated_pool()), ray={})
    assert "nodes run amazon-linux-2023" in refusal(
        clusters=eks_with(a=colocated_pool(os="openeuler")), volcano={}
    )
    assert "the same driver" in refusal(clusters=eks_with(a=colocated_pool() | kubelet), volcano={})


@pytest.mark.parametrize("task", [{"pool": "shared"}, {}])
def test_an_offline_pod_asks_only_for_batch_resources(task):
    pool = colocated_pool() | {"taints": [{"key": "team"}]}
    template = job_pod("offline", pool, **task)
    amounts = {BATCH_CPU: "1500", BATCH_MEMORY: "2Gi"}

    assert template["spec"]["containers"][0]["resources"] == {
        "requests": amounts,
        "limits": amounts,
    }
    assert template["metadata"]["annotations"][LEVEL] == "BE"
    assert tolerated(template["spec"]) == {"team"}


def test_what_is_not_oversold_is_asked_for_as_usual():
    template = job_pod("offline", colocated_pool(oversubscription=["cpu"]), pool="shared")

    assert template["spec"]["containers"][0]["resources"]["limits"] == {
        BATCH_CPU: "1500",
        "memory": "2Gi",
    }


def test_an_online_pod_has_its_level_and_is_not_repelled_during_evictions():
    qos = {"mode": "online", "level": "LC", "cpuBurst": True}
    template = job_pod(qos, colocated_pool(cpuBurst=True), pool="shared")

    assert template["metadata"]["annotations"].items() >= {
        (LEVEL, "LC"),
        ("volcano.sh/enable-quota-burst", "true"),
    }
    assert tolerated(template["spec"]) == {EVICTING}
    assert template["spec"]["containers"][0]["resources"]["limits"]["cpu"] == "1500m"


@pytest.mark.parametrize(
    ("qos", "pool", "words"),
    [
        ("offline", "system", "Pool system does not have oversubscription"),
        ({"mode": "online", "cpuBurst": True}, "shared", "does not have cpuBurst"),
        ({"mode": "online", "memory": {"lowRatio": 50}}, None, "No pool has memoryQosV2"),
        ({"mode": "offline", "level": "LC"}, "shared", "only to online workloads"),
        ("ofline", "shared", "offline"),
    ],
)
def test_what_a_workloads_pool_cannot_give_is_refused(qos, pool, words):
    jobs = {"j": volcano_job({"qos": qos}, pool=pool)}

    assert words in refusal(clusters=cluster_with(shared=colocated_pool()), volcano={"jobs": jobs})


def test_offline_ray_workers_are_told_their_true_size_and_the_head_stays_online():
    cluster = rendered("RayCluster", **offline_ray())["spec"]
    (group,) = cluster["workerGroupSpecs"]
    head = cluster["headGroupSpec"]["template"]
    limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]

    assert group["rayStartParams"] == {
        "num-cpus": "4",
        "memory": str(10 * GI),
        "object-store-memory": str(3 * GI),
    }
    assert parse_quantity(limits[BATCH_CPU]) == 3500
    assert LEVEL not in head["metadata"]["annotations"]
    assert head["spec"]["containers"][0]["resources"]["limits"].keys() == {"cpu", "memory"}


def test_custom_resources_carry_the_true_size_too():
    cluster = rendered("RayCluster", **offline_ray(resources={"decoder": 2}))["spec"]
    (group,) = cluster["workerGroupSpecs"]

    assert group["resources"] == {"CPU": "4", "decoder": "2", "memory": str(10 * GI)}
    assert list(group["rayStartParams"]) == ["object-store-memory"]


def about_colocation(sections):
    ordinary = {finding.rule for finding in findings(ray={"clusters": {"etl": RAY}}, volcano={})}
    return [(f.rule, f.severity) for f in findings(**sections) if f.rule not in ordinary]


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        ({}, []),
        ({"resources": {"decoder": 2}}, []),
        ({"min": 4}, [("volcano/offline-gang-fragile", "warning")]),
    ],
)
def test_what_we_render_gets_only_the_findings_that_it_deserves(group, expected):
    assert about_colocation(offline_ray(**group)) == expected


def test_a_pod_above_what_an_idle_node_offers_is_an_error():
    errors = [f for f in findings(**offline_ray(cpu=12, min=1)) if f.severity == "error"]

    assert any(BATCH_CPU in error.message for error in errors)


def test_every_feature_on_open_euler_passes():
    clusters = cluster_with(shared=colocated_pool(**EVERY_FEATURE))

    assert about_colocation({"clusters": clusters, "volcano": {}}) == []


def test_a_pool_at_zero_is_not_woken_by_offline_pods():
    sections = offline_ray() | {"clusters": cluster_with(shared=colocated_pool() | {"min": 0})}

    assert about_colocation(sections) == [("volcano/offline-pool-may-be-empty", "warning")]
