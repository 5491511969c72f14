"""What `rayfleet diff` says of each edit on AWS, against the real provider's plan.

The prior state is made up. moto only answers the provider's question of who it is.
"""

import pytest

from rayfleet.report.diff.changes import inventory
from rayfleet.report.diff.impact import Effect
from rayfleet.report.diff.items import ItemType
from tests.support.aws.prior_state import PlanningTofu, planned_edits
from tests.support.edits import AWS_BASE, aws_edits, diff_of, side

pytestmark = pytest.mark.long

BASE = side(AWS_BASE)
EDITS = aws_edits()
ROLLS = (Effect.ROLLS_NODES, Effect.ROLLS_GPU_NODES)


def on_aws(config):
    return {resource.name: resource for resource in side(config).bundle.aws["us-east-1"].resources}


@pytest.fixture(scope="module")
def plans(tmp_path_factory, moto_url):
    tofu = PlanningTofu(tmp_path_factory.mktemp("tofu"), moto_url)
    return planned_edits(tofu, on_aws(AWS_BASE), {e.name: on_aws(e.config) for e in EDITS})


def test_the_prior_state_needs_no_change(plans):
    assert {name: operation for name, (operation, _) in plans[None].items()} == {}


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.name)
def test_the_provider_replaces_and_updates_the_same_resources(edit, plans):
    changes = inventory(BASE.bundle, side(edit.config).bundle, {}, {}).changes
    ours = {
        change.item.subject.name: change.operation
        for change in changes
        if change.item.type is ItemType.AWS
        and (not change.fields or change.fields != tuple(change.at("retainOnDelete")))
    }
    theirs = {name: operation for name, (operation, _) in plans[edit.name].items()}

    assert theirs
    if theirs.get("main.cluster") == "replace" and "name" not in edit.name:
        # Pulumi also replaces what names a cluster that it deletes first. OpenTofu does not.
        named = {c.item.subject.name for c in changes if c.at("clusterName")}
        ours, theirs = (
            {n: op for n, op in ops.items() if n not in named} for ops in (ours, theirs)
        )
    assert ours == theirs


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.name)
def test_a_roll_is_an_update_that_gives_a_group_another_version(edit, plans):
    impacts = diff_of(BASE, edit.config).impacts
    rolled = {
        f"pool {name.split('.')[2]}"
        for name, (operation, change) in plans[edit.name].items()
        if name.endswith(".nodes") and operation == "update" and _has_new_version(change)
    }

    if not any(one.effect is Effect.REPLACES_CLUSTER for one in impacts):
        assert {one.subject for one in impacts if one.effect in ROLLS} == rolled


def _has_new_version(change):
    before, after = change["before"], change["after"]
    differs = any(before[key] != after.get(key) for key in ("version", "release_version"))
    return differs or "version" not in after["launch_template"][0]
