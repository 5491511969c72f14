"""What the docs, the checks and `rayfleet diff` say that Karpenter does, against the real one."""

import time

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL, NODE_POOL_LABEL
from rayfleet.sandbox.karpenter import NODE_CLAIMS
from tests.e2e.test_elastic import (  # noqa: F401
    LONG_ENOUGH_TO_BUY,
    deployed,
    ray_job,
    sandbox,
)
from tests.support.edits import diff_of, said
from tests.support.elastic import soon
from tests.support.side_by_side import Objects, apply_platforms, elastic_stack, holds

pytestmark = pytest.mark.long

SYSTEM = {"system": {"instanceType": "m7i.2xlarge", "min": 2, "max": 2}}


def stack_of(name, pools, **jobs):
    return elastic_stack(SYSTEM | pools, {name: {}}, kueue=False, jobs=jobs)


def bought(scene, label):
    return sorted(one["metadata"]["labels"][label] for one in scene.cluster.api.items(NODE_CLAIMS))


def test_a_group_fills_its_pools_in_the_order_of_preference(sandbox):  # noqa: F811
    """The order is neither that of the names nor that of the prices."""
    types = {"prefer-a": "g6.4xlarge", "prefer-b": "g6.xlarge", "prefer-c": "g6.2xlarge"}
    pools = {name: {"instanceType": t, "max": 1, "karpenter": {}} for name, t in types.items()}
    order = ["prefer-c", "prefer-a", "prefer-b"]
    job = ray_job("prefer")
    job["workers"] = {"gpu": {"pools": order, "gpu": 1}}
    stack = stack_of("prefer", pools, **dict.fromkeys("abc", job))
    with deployed(sandbox, stack, order[0], "prefer") as scene:
        for count, name in enumerate("abc", 1):
            scene.start(name)
            soon(lambda name=name: name in scene.gpus_in_use())
            assert bought(scene, NODE_POOL_LABEL) == sorted(order[:count])


def test_nodes_drift_on_the_edits_that_diff_says_and_a_job_keeps_its_node(sandbox):  # noqa: F811
    def stack(types=("g6.12xlarge",), **keys):
        pool = {"max": 2, "karpenter": {"instanceTypes": list(types)}} | keys
        return stack_of("drift", {"drift": pool}, a=ray_job("drift", replicas=1))

    first = stack()
    edits = [
        (stack(["g6.12xlarge", "g6.24xlarge"], max=3, spot=True), False),
        (stack(["g6.24xlarge"]), True),
        (first, False),
        (stack(labels={"team": "a"}), True),
    ]
    with deployed(sandbox, first, "drift", "drift") as scene:
        scene.start("a")
        scene.only_one_runs(4)
        (node,) = scene.claims()
        for edited, drifts in edits:
            impacts = said(diff_of(*(s.document.data["config"] for s in (first, edited))))
            assert ("disruptive rolls-gpu-nodes pool drift" in impacts) is drifts
            apply_platforms(scene.cluster, [Objects(edited, "drift")])
            time.sleep(LONG_ENOUGH_TO_BUY)
            soon(lambda drifts=drifts: holds(scene.claims()[node], "Drifted") is drifts)

        assert list(scene.claims()) == [node] and scene.gpus_in_use() == {"a": 4}


def test_a_gang_that_fits_only_on_other_types_than_karpenters_choice_waits(sandbox):  # noqa: F811
    pool = {"max": 8, "karpenter": {"families": ["g6"], "limits": {"gpu": 8}}}
    job = ray_job("greedy", cpu=40, memory="16Gi", gpu=1, replicas=6)
    stack = stack_of("greedy", {"greedy": pool}, a=job)
    messages = [finding.message for finding in check_stack(stack, Review(("baseline",)))]
    assert any(
        "1 x g6.48xlarge, which reach the limits and leave 2 pods" in one for one in messages
    )

    with deployed(sandbox, stack, "greedy", "greedy") as scene:
        scene.start("a")
        soon(lambda: scene.gpus() == 8)
        time.sleep(2 * LONG_ENOUGH_TO_BUY)

        # Which of these it takes depends on how many pods each of its rounds sees.
        assert {"g6.24xlarge", "g6.48xlarge"} & set(bought(scene, INSTANCE_TYPE_LABEL))
        assert scene.gpus_in_use() == {}
