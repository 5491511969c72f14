"""How each kind of workload is sent through Kueue."""

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.finding import FindingsError
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.objects import REVISION_ANNOTATION as REVISION
from rayfleet.render.pod_specs import pod_templates
from tests.support.aws.stacks import load_config
from tests.support.fleet import PROD_FLEET, fleet_config
from tests.support.ingress import ingress_sections
from tests.support.kueue import QUEUE_LABEL, cluster, job, objects
from tests.support.stacks import (
    POOLS,
    bundle_of,
    data,
    loaded,
    spec_errors,
    stack_text,
)

GROUP, SIZE = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"
RANGE = {"min": 2, "max": 8}
THEIRS = {"operator": {"install": False}, "existingQueues": ["research"]}
TASK = {"pool": "gpu", "gpu": 1, "replicas": 4, "command": ["true"]}


def body_of(key, workload, kueue=None):
    volcano, ray = {"queues": {"research": {}}}, {}
    if key == "volcano":
        volcano["jobs"] = {"w": {"image": "busybox:1", "queue": "research"} | workload}
    else:
        ray[key] = {"w": workload}
    stack = loaded(volcano=volcano, kueue=kueue or {}, ray=ray)
    assert [str(f) for f in check_stack(stack, Review()) if f.severity == "error"] == []
    manifests = bundle_of(volcano=volcano, kueue=kueue or {}, ray=ray).manifests
    return next(m.body for m in manifests if m.name == "w")


def way_of(body):
    metadata = body["metadata"]
    if QUEUE_LABEL in metadata["labels"]:
        assert not any(QUEUE_LABEL in t["metadata"]["labels"] for t in pod_templates(body))
        return "elastic" if "kueue.x-k8s.io/elastic-job" in metadata["annotations"] else "whole"
    return [
        t["metadata"]["annotations"].get(SIZE, "each")
        if QUEUE_LABEL in t["metadata"]["labels"]
        else None
        for t in pod_templates(body)
    ]


def service(size):
    return cluster(size, applications={"app": {"importPath": "serve:app"}})


@pytest.mark.parametrize(
    ("key", "workload", "kueue", "way"),
    [
        ("jobs", job(), None, "whole"),
        ("jobs", job(), THEIRS, "whole"),
        ("jobs", job(RANGE), None, "elastic"),
        ("jobs", job(RANGE), THEIRS, [None, None, "each"]),
        ("jobs", job({"min": 1, "max": 8}), None, [None, None, "each"]),
        ("jobs", job(teardown=False), None, [None, None, "4"]),
        ("jobs", job(queue=None, schedule="0 * * * *"), None, [None, None, "each"]),
        ("jobs", job(kueue=False), None, [None, None, None]),
        ("clusters", cluster(), None, [None, "4"]),
        ("clusters", cluster(head={"pool": "gpu", "gpu": 1, "takesWork": True}), None, ["5", "5"]),
        ("clusters", cluster(RANGE), None, [None, "each"]),
        ("services", service(2), None, [None, "2"]),
        ("volcano", {"tasks": {"a": TASK, "b": TASK}}, None, ["8", "8"]),
        ("volcano", {"tasks": {"a": TASK}}, THEIRS, [None]),
        (
            "volcano",
            {"plugins": {"mpi": []}, "tasks": {"master": TASK | {"replicas": 1}, "worker": TASK}},
            None,
            ["each", "4"],
        ),
    ],
)
def test_the_way_through_kueue(key, workload, kueue, way):
    assert way_of(body_of(key, workload, kueue)) == way


def test_an_elastic_job_states_the_replicas_that_kueue_counts():
    (group,) = body_of("jobs", job(RANGE))["spec"]["rayClusterSpec"]["workerGroupSpecs"]

    assert (group["replicas"], group["maxReplicas"]) == (2, 8)


def test_the_two_clusters_of_an_upgrade_are_two_groups():
    def group(workload):
        return list(pod_templates(body_of("services", workload)))[1]["metadata"]["labels"][GROUP]

    edits = [{}, {"env": {"A": "b"}}, {"podDefaults": 0}, {"queue": None}]

    assert len({group(service(2) | edit) for edit in edits}) == len(edits)


def test_without_volcano_a_job_has_kueues_priority_class_and_none_of_volcanos_labels():
    stack = {
        "kueue": "{queues: {research: {}}, priorityClasses: {urgent: {value: 9}}}",
        "ray": {"jobs": {"w": job(priorityClass="urgent", namespace="vision")}},
        "teams": {"vision": {"queues": ["research"], "priorityClasses": ["urgent"]}},
    }

    labels = objects("RayJob", **stack)["w"]["metadata"]["labels"]

    assert set(labels) == {QUEUE_LABEL, "app.kubernetes.io/managed-by"}
    assert objects("PriorityClass", **stack)["urgent"]["value"] == 9
    assert [str(finding) for finding in check_stack(loaded(**stack), Review())] == []


def test_a_teams_scheduled_job_takes_the_teams_queue():
    scheduled = {
        k: v for k, v in job(namespace="vision", schedule="0 * * * *").items() if k != "queue"
    }
    body = objects(
        "RayCronJob",
        volcano="queues: {research: {}}",
        kueue={},
        teams={"vision": {"queues": ["research"]}},
        ray={"jobs": {"w": scheduled}},
    )["w"]

    assert list(pod_templates(body))[-1]["metadata"]["labels"][QUEUE_LABEL] == "research"


def test_a_scheduled_job_can_have_a_queue_only_where_kueue_holds_it():
    body = body_of("jobs", job(schedule="0 * * * *"))

    assert list(pod_templates(body))[-1]["metadata"]["labels"][QUEUE_LABEL] == "research"
    assert "volcano.sh/queue-name" not in body["metadata"]["labels"]
    with pytest.raises(FindingsError, match="land in 'default'"):
        body_of("jobs", job(schedule="0 * * * *", kueue=False))


@pytest.mark.parametrize(
    ("key", "strategy", "way"),
    [
        ("ray", "duplicated", [None, None, "4"]),
        ("volcano", "one", ["4"]),
        ("volcano", "aggregated", ["each"]),
    ],
)
def test_a_placed_job_waits_whole_unless_it_is_divided(key, strategy, way):
    task = TASK | ({"minAvailable": 1} if strategy == "aggregated" else {})
    workload = job() if key == "ray" else {"image": "busybox:1", "tasks": {"a": task}}
    sections = {
        "clusters": {n: {"existing": {"context": n}, "nodePools": POOLS} for n in "ab"},
        "karmada": {"existing": {"context": "k"}, "members": {"a": {}, "b": {}}},
        "volcano": {"queues": {"research": {}}},
    }
    placed = {"jobs": {"w": workload | {"placement": {"strategy": strategy}}}}
    sections[key] = sections.get(key, {}) | placed

    def template(**kueue):
        manifests = render_loaded(loaded(**sections, **kueue)).control_plane.manifests
        return next(m.body for m in manifests if m.name == "w" and m.kind.endswith("Job"))

    with_kueue, without = template(kueue={}), template()

    assert way_of(with_kueue) == way
    assert len({one["metadata"]["annotations"][REVISION] for one in (with_kueue, without)}) == 2


@pytest.mark.parametrize(
    ("keys", "fix"),
    [({"kueue": False}, "no `kueue: false`"), ({"adopted": True}, "research to it, or remove `ad")],
)
def test_what_goes_around_kueue_is_told_its_own_way_in(keys, fix):
    stack = loaded(volcano="queues: {research: {}}", kueue={}, ray={"jobs": {"w": job(**keys)}})

    (finding,) = (one for one in check_stack(stack, Review()) if one.rule == "kueue/bypassed")

    assert fix in finding.fix


def test_no_pod_of_the_platform_needs_kueues_webhook():
    config = fleet_config(PROD_FLEET)
    config["rayfleet:karmada"]["volcanoGlobal"] = {}
    stacks = [load_config(config), loaded(**ingress_sections(kueue={}, monitoring={}))]

    for bundle in (one for stack in stacks for one in render_loaded(stack).clusters.values()):
        for chart in (one for one in bundle.charts if one.name == "kueue"):
            selector = data(chart.values["managerConfig"]["controllerManagerConfigYaml"])
            (exempt,) = selector["managedJobsNamespaceSelector"]["matchExpressions"]
            makers = [*bundle.charts, *(m for m in bundle.manifests if m.kind == "Deployment")]
            assert {one.namespace for one in makers} <= {*exempt["values"]}


def test_several_pools_under_pool_are_pointed_at_pools():
    workers = {"gpu": {"pool": ["gpu", "system"], "gpu": 1}}

    (error,) = spec_errors(stack_text(ray={"jobs": {"w": job(queue=None) | {"workers": workers}}}))

    assert "write pools" in error.fix


def test_someone_elses_kueue_and_queues_get_no_object():
    bundle = bundle_of(kueue=THEIRS, ray={"operator": {"install": False}, "jobs": {"w": job()}})

    assert not bundle.charts
    assert not [m for m in bundle.manifests if "kueue" in m.body["apiVersion"]]


@pytest.mark.parametrize(("kueue", "restarts"), [(None, False), (THEIRS, True)])
def test_a_volcano_job_in_kueue_is_not_restarted_for_an_eviction(kueue, restarts):
    policies = body_of("volcano", {"tasks": {"a": TASK}}, kueue)["spec"]["policies"]

    assert any("PodEvicted" in policy["events"] for policy in policies) is restarts
