"""From queues and pools to flavors and quotas."""

import itertools
import random

import pytest

from rayfleet.checks.bundles import cluster_scope, nowhere
from rayfleet.checks.fit.queues import queues as volcano_queues
from rayfleet.checks.model.kueue.quotas import quota_tree
from rayfleet.graph.loaded import render_loaded
from rayfleet.report.plan.plan import plan_stack
from tests.support.edits import diff_of, said
from tests.support.kueue import GPU, TWO_GPU_POOLS, cluster, job, objects, on, quotas
from tests.support.stacks import POOLS, bundle_of, config_of, data, loaded, spec_errors, stack_text


def in_front(queues, /, **kueue):
    return {"volcano": {"queues": data(queues)}, "kueue": kueue}


def test_volcanos_amounts_become_quotas_and_the_cohort_holds_the_rest_of_the_pool():
    stack = in_front("""
        research: {guarantee: {gpu: 2}, deserved: {gpu: 6}, capability: {gpu: 12}}
        batch: {deserved: {gpu: 4}, reclaimable: false}
    """)

    assert quotas(**stack) == {
        "rayfleet/pool-gpu": ("6", None, None),
        "batch/pool-gpu": ("4", "0", None),
        "rayfleet-default/pool-gpu": ("0", None, None),
        "research/pool-gpu": ("6", "6", "4"),
    }
    assert quotas(**stack) == quotas(kueue=stack["volcano"])


def test_weights_divide_each_pool_and_a_capability_caps_a_share():
    stack = in_front("{a: {weight: 3}, b: {}}")

    found = quotas(clusters=on(TWO_GPU_POOLS), **stack)

    assert [found[key][0] for key in ("a/pool-gpu", "b/pool-gpu", "a/pool-big")] == ["12", "4", "6"]
    assert quotas(**in_front("{a: {capability: {gpu: 8}}}"))["a/pool-gpu"] == ("8", "0", None)


def test_a_parent_is_a_cohort_with_what_its_children_leave():
    stack = in_front("""
        org: {deserved: {gpu: 8}, capability: {gpu: 12}}
        a: {parent: org, deserved: {gpu: 6}}
    """)

    assert quotas(**stack)["org/pool-gpu"] == ("2", "4", None)
    assert objects("ClusterQueue", **stack)["a"]["spec"]["cohortName"] == "org"
    assert "org" not in objects("ClusterQueue", **stack)


def test_a_queue_that_deserves_only_gpus_never_has_to_borrow_cpus():
    found = quotas("cpu", **in_front("{a: {deserved: {gpu: 8}}, b: {deserved: {cpu: 20}}}"))

    assert found["a/any-node"] == ("1M", "0", "0")
    assert found["b/any-node"] == ("20", None, None)


@pytest.mark.parametrize(
    ("stack", "flavors"),
    [
        (in_front("{a: {}}"), {"any-node", "pool-big", "pool-gpu"}),
        (in_front("{a: {capability: {gpu: 24}}}"), {"any-node", "pool-big", "pool-gpu"}),
        (in_front("{a: {capability: {gpu: 8}}}"), {"any-node"}),
        (in_front("{a: {deserved: {gpu: 8}}}"), {"any-node"}),
        (
            in_front("{a: {deserved: {gpu: 8}}}", queues={"a": {"pools": ["big"]}}),
            {"any-node", "pool-big", "pool-gpu"},
        ),
        (in_front("{a: {}}", sharedFlavor=True), {"any-node"}),
        (
            in_front("{a: {}}")
            | {"ray": {"jobs": {"j": job({"pool": None, "pools": ["gpu", "big"]}, "a")}}},
            {"any-node"},
        ),
    ],
)
def test_a_pool_is_a_flavor_unless_a_quota_or_a_workload_spans_pools(stack, flavors):
    found = objects("ResourceFlavor", clusters=on(TWO_GPU_POOLS), **stack)

    assert {name.removeprefix("rayfleet-") for name in found} == flavors


def test_a_flavor_has_its_pools_selector_and_taints_and_a_nodepools_ceiling():
    pool = {"max": 24, "karpenter": {"families": ["g6"], "limits": {"gpu": 24}, "existing": True}}
    stack = {"clusters": on(POOLS | {"gpu": pool}), **in_front("{a: {}}")}

    flavor = objects("ResourceFlavor", **stack)["rayfleet-pool-gpu"]["spec"]

    assert flavor["nodeLabels"] == dict(bundle_of(**stack).nodes[0].selector)
    assert [taint["key"] for taint in flavor["nodeTaints"]] == [GPU]
    assert quotas(**stack)["a/pool-gpu"][0] == "24"


@pytest.mark.parametrize("seed", range(25))
def test_kueue_lets_a_queue_have_just_what_volcano_would(seed):
    chance, queues = random.Random(seed), {}
    for name in "abc":
        held, share, most = sorted(chance.randint(0, 8) for _ in range(3))
        amounts = {"guarantee": held // 2, "deserved": share, "capability": most * 2 + 1}
        queues[name] = {k: {"gpu": n} for k, n in amounts.items() if n and chance.random() < 0.7}
    bundle = bundle_of(clusters=on(TWO_GPU_POOLS), volcano={"queues": queues}, kueue={})
    scope = cluster_scope(bundle, nowhere)
    tree = scope.derived(quota_tree)

    for name in queues:
        keys = [key for key in tree.queues[name].quotas if key[1] == GPU]
        limits = [limit.amount for limit in scope.derived(volcano_queues).limits(name, GPU)]
        assert sum(tree.most(tree.queues[name], key)[0] for key in keys) == min([24_000, *limits])


def test_no_local_queue_is_named_default_and_a_team_has_only_its_own():
    stack = in_front("{research: {}, batch: {}}") | {
        "teams": {"vision": {"queues": ["research"]}},
        "ray": {"jobs": {"j": job(namespace="ml")}},
    }

    found = {(m.namespace, m.name) for m in bundle_of(**stack).manifests if m.kind == "LocalQueue"}

    assert found == {
        ("vision", "research"),
        *itertools.product(("default", "ml"), ("research", "batch", "rayfleet-default")),
    }


@pytest.mark.parametrize(
    ("sections", "path", "words"),
    [
        (
            in_front("{a: {deserved: {gpu: 32}}}"),
            "volcano.queues.a.deserved.gpu",
            "(gpu) hold at most 16",
        ),
        (
            {"kueue": "queues: {a: {capability: {nvidia.com/mig-1g.5gb: 2}}}"},
            "kueue.queues.a",
            "no pool that it may use offers any",
        ),
        (
            in_front("{a: {}}", queues={"a": {"deserved": {"gpu": 1}}}),
            "a.deserved",
            "Volcano's section",
        ),
        (in_front("{a: {}}", queues={"b": {}}), "kueue.queues.b", "Volcano's section"),
        (in_front("{a: {}}", queues={"a": {"pools": ["system"]}}), "pools", "no GPU pool 'system'"),
        ({"kueue": "queues: {a: {priority: 3}}"}, "priority", "no order among queues"),
        ({"kueue": "{operator: {install: false}, config: {a: 1}}"}, "config", "left alone"),
        ({"kueue": {}, "ray": {"jobs": {"j": job()}}}, "queue", "rayfleet:kueue.queues"),
        (
            {
                "clusters": on(TWO_GPU_POOLS),
                "kueue": "queues: {a: {pools: [gpu]}, b: {capability: {gpu: 2}}}",
            },
            "a.pools",
            "the quota of queue b spans big and gpu",
        ),
    ],
)
def test_what_kueue_cannot_do_is_refused_with_the_cause(sections, path, words):
    (finding,) = spec_errors(stack_text(**sections))

    assert path in f"{finding.object}.{finding.path}"
    assert words in f"{finding.message} {finding.fix}"


def test_a_quota_need_be_served_by_only_one_of_the_clusters():
    clusters = on(POOLS) | {
        "small": {"existing": {"context": "d"}, "nodePools": {"system": POOLS["system"]}}
    }

    assert spec_errors(stack_text(clusters=clusters, **in_front("{a: {deserved: {gpu: 8}}}"))) == []


def test_the_plan_shows_each_quota_and_what_fits_it():
    stack = loaded(
        kueue="queues: {research: {deserved: {gpu: 4}, capability: {gpu: 8}}}",
        ray={"clusters": {"c": cluster({"min": 0, "max": 16})}},
    )

    plan = plan_stack(stack.spec, render_loaded(stack))

    share = next(one for one in plan.shares if one.queue == "research")
    assert (share.flavor, share.share, share.limit, share.whole) == (
        "rayfleet-pool-gpu",
        4000,
        8000,
        16000,
    )
    (fit,) = plan.workloads
    assert (fit.queue, fit.verdict, fit.groups[1].room.max) == ("research", "may wait", 8)


def test_the_diff_says_what_adding_kueue_restarts():
    ray = {"clusters": {"c": cluster(), "kept": cluster(kueue=False)}, "jobs": {"j": job()}}
    old = config_of(volcano="queues: {research: {}}", ray=ray)

    impacts = said(diff_of(old, old | {"rayfleet:kueue": {}}))

    assert {one for one in impacts if one.startswith("disruptive")} == {
        "disruptive restarts-ray-cluster RayCluster/default/c",
        "disruptive reruns-job RayJob/default/j",
    }


@pytest.mark.parametrize(
    ("queue", "says"),
    [
        ("{deserved: {gpu: 6}, capability: {gpu: 12}}", "safe no-effect"),
        ("{deserved: {gpu: 4}, capability: {gpu: 6}}", "caution lowers-limit"),
        ("{deserved: {gpu: 2}, capability: {gpu: 8}}", "caution in-place"),
    ],
)
def test_the_diff_of_a_quota(queue, says):
    old = config_of(kueue="queues: {a: {deserved: {gpu: 4}, capability: {gpu: 8}}}")

    impacts = said(diff_of(old, config_of(kueue=f"queues: {{a: {queue}}}")))

    assert {one for one in impacts if "ClusterQueue" in one} == {f"{says} ClusterQueue/a"}
