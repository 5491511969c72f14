"""Time slicing and MIG in a pool of Karpenter's."""

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.render.publication import KEY, PUBLICATION, parse_publication
from rayfleet.report.plan.capacity import stack_capacity
from rayfleet.report.plan.cost import stack_cost
from tests.support.karpenter import GPU, existing
from tests.support.stacks import bundle_of, loaded
from tests.unit.karpenter.test_karpenter_stacks import findings, objects, on_eks, ray

SHARED, MIG = "nvidia.com/gpu.shared", "nvidia.com/mig-1g.10gb"
TYPES = "karpenter: {instanceTypes: [g6.4xlarge, g6.12xlarge], limits: {gpu: 5}}"
RENAMED = f"{{max: 8, timeSlicing: {{replicas: 4}}, {TYPES}}}"
UNDER_THE_OLD_NAME = f"{{max: 8, timeSlicing: {{replicas: 4, rename: false}}, {TYPES}}}"
CUT = "{max: 2, mig: {profile: 1g.10gb}, karpenter: {families: [p5], limits: {gpu: 9}}}"


@pytest.mark.parametrize(
    ("pool", "capacities", "limit"),
    [
        (RENAMED, [{GPU: "0", SHARED: "4"}, {GPU: "0", SHARED: "16"}], {SHARED: "20"}),
        (UNDER_THE_OLD_NAME, [{GPU: "4"}, {GPU: "16"}], {GPU: "20"}),
        (CUT, [{GPU: "0", MIG: "7"}, {GPU: "0", MIG: "56"}], {MIG: "63"}),
    ],
)
def test_overlays_and_limits_are_in_slices(pool, capacities, limit):
    made = objects(on_eks(pool))
    overlays = [body for (kind, _), body in made.items() if kind == "NodeOverlay"]
    limits = made["NodePool", "gpu"]["spec"]["limits"]

    assert [one["spec"]["capacity"] for one in overlays] == capacities
    assert {key: most for key, most in limits.items() if "/" in key} == limit


@pytest.mark.parametrize(("pool", "most"), [(RENAMED, 20), (UNDER_THE_OLD_NAME, 20), (CUT, 63)])
def test_a_gang_fits_up_to_the_slices_of_the_limit(pool, most):
    def errors(replicas):
        workers = f"{{a: {{pool: gpu, cpu: 1, memory: 2Gi, gpu: 1, replicas: {replicas}}}}}"
        found = findings(on_eks(pool), volcano={}, ray=ray(workers, queue="default"))
        return [one.rule for one in found if one.severity == "error"]

    assert errors(most) == []
    assert errors(most + 1) == ["fit/gang-exceeds-nodes"]


@pytest.mark.parametrize("pool", [RENAMED, UNDER_THE_OLD_NAME])
def test_the_plan_counts_and_prices_whole_gpus(pool):
    def planned(text):
        stack = loaded(clusters=on_eks(text))
        spec, bundle = stack.spec, render_loaded(stack)
        return stack_capacity(spec, bundle)[0].gpus, stack_cost(spec, bundle).known

    assert planned(pool) == planned(f"{{max: 8, {TYPES}}}")


def test_the_feature_gate_is_on_only_where_a_pool_shares():
    def gates(pool):
        charts = bundle_of(clusters=on_eks(pool)).charts
        (release,) = (one for one in charts if one.name == "karpenter")
        return release.values["settings"].get("featureGates")

    assert gates(RENAMED) == {"nodeOverlay": True}
    assert gates(f"{{max: 8, {TYPES}}}") is None


def test_a_node_pool_that_is_there_gets_no_overlay():
    pools = (
        "{gpu: {max: 2, timeSlicing: {replicas: 4}, karpenter: {existing: true, families: [g6]}}}"
    )
    assert "NodeOverlay" not in {kind for kind, _ in objects(existing(pools))}


def test_the_publication_keeps_the_slices():
    bundle = bundle_of(clusters=existing(f"{{gpu: {RENAMED}}}"), ray=ray(namespace="ml"))
    (text,) = {str(one.body["data"][KEY]) for one in bundle.manifests if one.name == PUBLICATION}
    pool = parse_publication(text).platform.pools["gpu"]
    assert pool == bundle.nodes[0] and pool.ceiling(SHARED) == 20
