"""Which evictions Volcano keeps, by the pools and by what Kueue does in front of it."""

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from tests.support.karpenter import existing
from tests.support.side_by_side import Objects
from tests.support.stacks import data, loaded

FIXED = "{instanceType: g6.12xlarge, min: 4, max: 4}"
GROUP = "{instanceType: g6.12xlarge, max: 4}"
KARPENTER = "{instanceType: g6.12xlarge, max: 4, karpenter: {}}"
VOLCANO = """
operator: {install: false, manageConfig: true}
queues: {a: {deserved: {gpu: 8}}, b: {deserved: {gpu: 8}}}
priorityClasses: {urgent: {value: 1000}}
jobs:
  usual: {queue: a, tasks: {w: {image: "a:1", pool: gpu, gpu: 1}}}
  first: {queue: a, priorityClass: urgent, tasks: {w: {image: "a:1", pool: gpu, gpu: 1}}}
"""


def stack(pool, kueue, **scheduler):
    sections = {} if kueue is None else {"kueue": kueue}
    clusters = existing(f"{{gpu: {pool}, cpu: {{instanceType: m7i.4xlarge, min: 2, max: 2}}}}")
    return loaded(clusters=clusters, volcano=data(VOLCANO) | {"scheduler": scheduler}, **sections)


@pytest.mark.parametrize(
    ("pool", "kueue", "scheduler", "actions", "has_victims"),
    [
        (GROUP, {}, {}, "preempt", False),
        (KARPENTER, {}, {}, "preempt", False),
        (KARPENTER, {"reclaim": False}, {}, "preempt, reclaim", False),
        (KARPENTER, {"preempt": False}, {}, "preempt", True),
        (FIXED, {}, {}, "preempt, reclaim", True),
        (KARPENTER, None, {}, "preempt, reclaim", True),
        (KARPENTER, None, {"preempt": False}, "preempt, reclaim", False),
        (GROUP, None, {"preempt": False}, "reclaim", True),
    ],
)
def test_the_scheduler_config(pool, kueue, scheduler, actions, has_victims):
    config = data(Objects(stack(pool, kueue, **scheduler), "x").scheduler_config)
    (priority,) = (one for one in config["tiers"][0]["plugins"] if one["name"] == "priority")

    assert config["actions"] == f"allocate, backfill, {actions}"
    assert priority.get("enablePreemptable", True) is has_victims


@pytest.mark.parametrize(
    ("kueue", "scheduler", "rules"),
    [
        ({}, {}, []),
        (
            None,
            {"reclaim": False},
            ["karpenter/gang-gets-too-few-nodes", "volcano/no-reclaim-action"],
        ),
        (None, {}, ["karpenter/gang-gets-too-few-nodes"]),
        (
            None,
            {"preempt": False, "reclaim": False},
            ["volcano/no-preempt-action", "volcano/no-reclaim-action"],
        ),
    ],
)
def test_the_checks_know_who_evicts(kueue, scheduler, rules):
    found = check_stack(stack(KARPENTER, kueue, **scheduler), Review(("baseline",)))
    assert (
        sorted(one.rule for one in found if one.rule.startswith(("volcano/", "karpenter/")))
        == rules
    )
