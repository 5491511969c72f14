"""Karpenter's pools in stack files: what is refused, rendered, planned and said of an edit."""

import re

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.publication import KEY, PUBLICATION, parse_publication
from rayfleet.report.plan.capacity import stack_capacity
from rayfleet.report.plan.cost import stack_cost
from rayfleet.report.plan.quotas import vcpu_quotas
from rayfleet.spec.instance_types import instance_type
from tests.support.aws.iam import ci_statements, permits
from tests.support.aws.stacks import eks_clusters, registered_stack
from tests.support.edits import diff_of, said
from tests.support.karpenter import GPU, TYPE, existing
from tests.support.stacks import bundle_of, config_of, data, loaded, spec_errors, stack_text

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
G6 = "{gpu: {max: 4, karpenter: {families: [g6]}}}"


def on_eks(pool):
    return eks_clusters({"gpu": data(pool)})


def objects(clusters, **sections):
    manifests = bundle_of(clusters=clusters, **sections).manifests
    return {(one.kind, one.name): one.body for one in manifests}


def allowed(node_pool):
    requirements = node_pool["spec"]["template"]["spec"]["requirements"]
    return {one["key"]: one["values"] for one in requirements}


def ray(workers="{}", **cluster):
    spec = {"version": "2.58.0", "workers": data(workers), **cluster}
    return {"operator": {"install": False}, "clusters": {"a": spec}}


def findings(clusters, **sections):
    found = check_stack(loaded(clusters=clusters, **sections), Review(("baseline",)))
    return [finding for finding in found if finding.rule != "aws/endpoint-open"]


@pytest.mark.parametrize(
    ("pool", "words"),
    [
        ("karpenter: {}", "names no instance types"),
        ("karpenter: {families: [G6]}", "Did you mean 'g6'"),
        ("karpenter: {families: [g6.xlarge]}", "go under instanceTypes"),
        ("karpenter: {families: [g6f]}", "part of a GPU"),
        ("karpenter: {families: [g6, m7i]}", "offers nvidia.com/gpu and m7i"),
        ("karpenter: {families: [m7g, m7i]}", "one architecture"),
        ("karpenter: {families: [p5], limits: {cpu: 8}}", "p5.4xlarge, has 16"),
        ("karpenter: {families: [m7i], limits: {gpu: 8}}", "counts no nvidia.com/gpu"),
        (
            "karpenter: {families: [g6], requirements: [{key: karpenter.k8s.aws/instance-cpu,"
            " operator: Gt, values: [8]}, {key: karpenter.k8s.aws/instance-gpu-count,"
            " values: [2]}]}",
            "types has karpenter.k8s.aws/instance-gpu-count In (2).",
        ),
        ("karpenter: {requirements: [{key: karpenter.sh/capacity-type}]}", "zones, spot"),
        ("karpenter: {families: [g6], onDemandFallback: true}", "on demand anyway"),
        ("karpenter: {families: [g6], expireAfter: 30d}", "720h"),
        ("karpenter: {families: [g6], existing: true, weight: 2}", "someone else's"),
        ("min: 1, karpenter: {families: [g6]}", "keeps no nodes"),
        ("timeSlicing: {replicas: 2}, karpenter: {families: [m7i]}", "no NVIDIA GPUs"),
        ("mig: {profile: 1g.10gb}, karpenter: {families: [g6]}", "has no MIG"),
        ("mig: {profile: 1g.10gb}, karpenter: {families: [p4d, p5]}", "has A100, H100"),
        ("resources: {hugepages-2Mi: 1Gi}, karpenter: {families: [g6]}", "NodeOverlay"),
        ("efa: true, karpenter: {instanceTypes: [p5.48xlarge, p4d.24xlarge]}", "has one type"),
        ("efa: true, karpenter: {families: [g6]}", "has no EFA"),
        ("reservation: cr-0123456789abcdef0, karpenter: {families: [g6]}", "one zone"),
        ("zones: [use1-az6], karpenter: {families: [g6]}", "no subnet in use1-az6"),
        ("labels: {karpenter.sh/nodepool: a}, karpenter: {families: [g6]}", "reserved"),
        ("releaseVersion: newest, karpenter: {families: [g6]}", "v20260701"),
    ],
)
def test_a_pool_that_cannot_work_is_refused_with_the_cause(pool, words):
    (error,) = spec_errors(stack_text(clusters=on_eks(f"{{max: 2, {pool}}}")))
    assert words in str(error)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (None, "needs a node class"),
        ({"nodeRole": "nodes"}, "which subnets"),
        ({"nodeRole": "a", "discoveryTags": {"a": "b"}, "install": True}, "only on a cluster"),
    ],
)
def test_an_existing_cluster_says_what_a_new_node_pool_lacks(settings, words):
    clusters = existing(G6, karpenter=settings)
    if settings is None:
        del clusters["main"]["karpenter"]
    (error,) = spec_errors(stack_text(clusters=clusters))
    assert words in str(error)


@pytest.mark.parametrize(
    ("keys", "bought"),
    [
        ("", ["on-demand"]),
        ("spot: true,", ["spot", "on-demand"]),
        ("reservation: cr-0123456789abcdef0, zones: [use1-az1],", ["reserved"]),
        (
            "spot: true, reservation: cr-0123456789abcdef0, zones: [use1-az1],",
            ["reserved", "spot", "on-demand"],
        ),
    ],
)
def test_how_a_pool_buys(keys, bought):
    made = objects(on_eks(f"{{{keys} max: 2, karpenter: {{families: [g6]}}}}"))
    assert allowed(made["NodePool", "gpu"])["karpenter.sh/capacity-type"] == bought
    selects = "capacityReservationSelectorTerms" in made["EC2NodeClass", "gpu"]["spec"]
    assert selects == ("reserved" in bought)


def test_the_ceiling_is_also_stated_in_resources_and_the_lower_one_holds():
    pool = "{max: 3, instanceType: g5.xlarge, karpenter: {instanceTypes: [g6.12xlarge]%s}}"
    made = objects(on_eks(pool % ""))["NodePool", "gpu"]
    assert allowed(made)[TYPE] == ["g5.xlarge", "g6.12xlarge"]
    assert made["spec"]["limits"] == {"nodes": "3", "cpu": "144", GPU: "12"}
    made = objects(on_eks(pool % ", limits: {gpu: 8, cpu: 999}"))["NodePool", "gpu"]
    assert made["spec"]["limits"] == {"nodes": "3", "cpu": "144", GPU: "8"}


def test_requirements_alone_keep_to_one_architecture_and_to_whole_gpus():
    pool = "{max: 1, karpenter: {requirements: [{key: karpenter.k8s.aws/instance-category, %s}]}}"
    names = allowed(objects(on_eks(pool % "values: [g]"))["NodePool", "gpu"])[TYPE]
    assert "g4dn.xlarge" in names and not {"g5g.xlarge", "g6f.xlarge"} & set(names)


def test_only_its_own_eks_gets_the_controller_and_only_node_groups_the_autoscaler():
    def charts(clusters):
        return {chart.name for chart in bundle_of(clusters=clusters).charts}

    steady = {"system": {"instanceType": "m7i.xlarge", "min": 2, "max": 2}}
    assert charts(eks_clusters(steady | data(G6))) == {"karpenter", "nvidia-device-plugin"}
    assert "cluster-autoscaler" in charts(eks_clusters(G6))
    assert charts(existing(G6)) == set()


def test_a_node_pool_that_is_there_is_only_read_and_selected_by_its_name():
    pools = "{gpu: {max: 4, karpenter: {existing: true, name: theirs, families: [g5]}}}"
    bundle = bundle_of(clusters=existing(pools), ray=ray("{w: {pool: gpu, gpu: 1}}"))
    assert [one.identity for one in bundle.external] == ["NodePool/theirs"]
    assert not [one for one in bundle.manifests if "Node" in one.kind]
    (cluster,) = (one.body for one in bundle.manifests if one.kind == "RayCluster")
    pod = cluster["spec"]["workerGroupSpecs"][0]["template"]
    assert pod["spec"]["nodeSelector"] == {"karpenter.sh/nodepool": "theirs"}
    assert pod["metadata"]["annotations"][DO_NOT_DISRUPT] == "true"


def test_a_new_pool_marks_only_the_pods_that_can_land_on_it():
    def cluster(pools):
        return objects(eks_clusters(pools), ray=ray("{w: {pool: system}}"))["RayCluster", "a"]

    assert cluster(G6) == cluster("{}")
    spec = cluster("{cpu: {max: 4, karpenter: {families: [m7i]}}}")["spec"]
    assert DO_NOT_DISRUPT in spec["headGroupSpec"]["template"]["metadata"]["annotations"]
    assert DO_NOT_DISRUPT not in str(spec["workerGroupSpecs"])


def test_several_pools_are_one_requirement_and_falling_preferences():
    pools = {name: {"instanceType": "g6.xlarge", "max": 1, "karpenter": {}} for name in "ab"}
    pools["c"] = {"instanceType": "g6.xlarge", "max": 1, "taints": [{"key": "team"}]}
    workers = "{w: {pools: [b, a, c], gpu: 1, replicas: %d}}"
    cluster = objects(eks_clusters(pools), ray=ray(workers % 3))["RayCluster", "a"]
    pod = cluster["spec"]["workerGroupSpecs"][0]["template"]["spec"]
    required, preferred = pod["affinity"]["nodeAffinity"].values()
    (term,) = required["nodeSelectorTerms"]
    assert [one["values"] for one in term["matchExpressions"]] == [["b", "a", "c"]]
    ranks = [(p["weight"], *p["preference"]["matchExpressions"][0]["values"]) for p in preferred]
    assert ranks == [(100, "b"), (50, "a")]
    assert [one["key"] for one in pod["tolerations"]] == [GPU, "team"]
    assert findings(eks_clusters(pools), ray=ray(workers % 3)) == []
    (short,) = findings(eks_clusters(pools), ray=ray(workers % 4))
    assert "at most 3" in short.message


@pytest.mark.parametrize(("gpus", "fits"), [(1, True), (4, True), (8, True), (9, False)])
def test_a_pod_fits_if_any_allowed_type_holds_it(gpus, fits):
    pools = """
    cpu: {instanceType: m7i.4xlarge, max: 20, karpenter: {existing: true}}
    gpu: {max: 20, karpenter: {existing: true, families: [g5]}}
    """
    workers = f"{{w: {{pool: gpu, cpu: 40, memory: 160Gi, gpu: {gpus}, min: 1, max: 4}}}}"
    rules = [one.rule for one in findings(existing(pools), ray=ray(workers))]
    assert rules == ([] if fits else ["fit/pod-larger-than-any-node"])


def test_the_checks_read_the_node_pool_after_its_patch():
    pool = "{max: 4, karpenter: {families: [g6], patch: {spec: {limits: {nvidia.com/gpu: %d}}}}}"
    workers = ray("{w: {pool: gpu, gpu: 4, replicas: 2}}", queue="default")
    assert findings(on_eks(pool % 8), ray=workers, volcano={}) == []
    (error,) = findings(on_eks(pool % 7), ray=workers, volcano={})
    assert error.severity == "error" and "7 nvidia.com/gpu" in error.message


def test_a_broad_pool_is_published_small_and_read_back_whole():
    broad = "requirements: [{key: karpenter.k8s.aws/instance-category, values: [c, m, r]}]"
    pools = f"{{cpu: {{max: 9, spot: true, karpenter: {{{broad}}}}}}}"
    bundle = bundle_of(clusters=existing(pools), ray=ray(namespace="ml"))
    (text,) = {str(one.body["data"][KEY]) for one in bundle.manifests if one.name == PUBLICATION}
    assert len(text) < 20_000 and len(bundle.nodes[0].variants) > 500
    assert parse_publication(text).platform.pools["cpu"] == bundle.nodes[0]


def test_plan_gives_the_ceiling_and_a_range_of_cost_over_the_types():
    pool = "{max: 4, spot: true, karpenter: {instanceTypes: [g6.xlarge, g6.12xlarge], %s}}"
    stack = loaded(clusters=on_eks(pool % "limits: {gpu: 8}"))
    bundle = render_loaded(stack)
    capacity = stack_capacity(stack.spec, bundle)[0]
    assert (capacity.nodes, capacity.gpus) == ((0, 4), (0, 8))
    nodes, disks = (line for line in stack_cost(stack.spec, bundle).lines if line.item == "gpu")
    small, large = (730 * instance_type(f"g6.{s}xlarge").usd_per_hour for s in ("", 12))
    assert nodes.when_full == pytest.approx((4 * small, 2 * large))
    assert nodes.monthly == pytest.approx((0, 2 * large))
    assert disks.note == "200Gi gp3"
    quotas = {q.name: q.vcpus.max for q in vcpu_quotas(stack.spec, bundle) if " G " in q.name}
    assert quotas == {
        "All G and VT Spot Instance Requests": 96,
        "Running On-Demand G and VT instances": 96,
    }


BASE = "{max: 4, spot: true, karpenter: {families: [g6, g5]}}"


@pytest.mark.parametrize(
    ("pool", "impacts"),
    [
        (BASE.replace("4", "5"), ["safe in-place"]),
        (BASE.replace("4", "3"), ["caution lowers-limit"]),
        (BASE.replace("g5", "g5, g6e"), ["caution in-place"]),
        (BASE.replace(", g5", ""), ["disruptive rolls-gpu-nodes"]),
        (BASE.replace("spot: true", "spot: false"), ["disruptive rolls-gpu-nodes"]),
        (BASE.replace("max", "diskSize: 300Gi, max"), ["disruptive rolls-gpu-nodes"]),
        (BASE.replace("max", "labels: {a: b}, max"), ["disruptive rolls-gpu-nodes"]),
        (BASE.replace("max", "zones: [use1-az2], max"), ["disruptive rolls-gpu-nodes"]),
        (BASE.replace("max", "zones: [use1-az1, use1-az2], max"), ["caution in-place"]),
        (BASE.replace("]}", "], consolidateAfter: 1h}"), ["caution in-place"]),
        (BASE.replace("]}", "], name: other}"), ["disruptive deletes-nodes"]),
        ("{instanceType: g6.xlarge, max: 4}", ["disruptive deletes-nodes"]),
    ],
)
def test_diff_says_which_edits_make_nodes_drift(pool, impacts):
    diff = diff_of(*(config_of(clusters=on_eks(one)) for one in (BASE, pool)))
    of_pool = {text.removesuffix(" pool gpu") for text in said(diff) if text.endswith("pool gpu")}
    assert sorted(of_pool) == impacts


def test_a_cluster_upgrade_rolls_the_pools_and_a_hand_over_does_not():
    old, new = (config_of(clusters=eks_clusters(G6, {"version": v})) for v in ("1.34", "1.35"))
    assert "disruptive rolls-gpu-nodes pool gpu" in said(diff_of(old, new))
    ours = G6.replace("]}", "], nodeClass: {name: a}}")
    old, new = (
        config_of(clusters=existing(p)) for p in (ours, G6.replace("]}", "], existing: true}"))
    )
    assert not [text for text in said(diff_of(old, new)) if text.startswith("disruptive")]


def test_workloads_go_before_their_pool_and_the_pool_before_all_that_ends_its_instances():
    resources = registered_stack("karpenter")[1]

    def before(kind, name):
        (found,) = (r for r in resources.values() if r.type.endswith(kind) and name in r.name)
        return {resources[urn].name for urn in found.dependencies if urn in resources}

    assert "elastic.pool.gpu.gpu" in before("v1:RayCluster", "serve")
    needs = before("v1:NodePool", "pool.fabric")
    for part in ("karpenter$", "association", "role.policy", r"karpenter\.nodes", "efa$", "system"):
        assert any(re.search(part, name) for name in needs), part


def test_the_boundary_lets_karpenter_pass_only_the_nodes_role():
    boundary, role = ci_statements("boundary-prod"), "arn:aws:iam::111122223333:role/"
    assert permits(boundary, "iam:PassRole", f"{role}prod-node-role-123", {})
    assert not permits(boundary, "iam:PassRole", f"{role}rayfleet-deploy-prod", {})
    queue = "arn:aws:sqs:us-east-1:111122223333:rayfleet-karpenter-"
    assert permits(ci_statements("deploy-prod"), "sqs:DeleteQueue", f"{queue}prod", {})
    assert not permits(ci_statements("deploy-prod"), "sqs:DeleteQueue", f"{queue}staging", {})
