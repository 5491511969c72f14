"""An upgrade from the release deletes and replaces nothing, and restarts no Ray pod."""

import json

import pytest

from tests.release.deploys import STACKS, deploy_stack
from tests.release.fingerprints import fingerprints, harmful_changes, revealed
from tests.release.pins import LIBRARY, STACK_NAMES, deployed, output_paths, pinned, provider


@pytest.mark.parametrize("name", [*STACK_NAMES, LIBRARY])
def test_every_resource_keeps_its_urn_and_what_would_replace_it(name):
    current = fingerprints(deployed(name).resources)

    assert list(harmful_changes(pinned(f"resources.{name}"), current)) == []


@pytest.mark.parametrize("name", STACK_NAMES)
def test_every_stack_output_is_still_there(name):
    current = set(output_paths(revealed(deployed(name).outputs)))

    assert sorted(set(pinned("outputs")[name]) - current) == []


@pytest.mark.parametrize(("name", "stored"), pinned("facts").items(), ids=list(pinned("facts")))
def test_the_upgrade_checks_accept_the_stored_facts_and_forget_none(name, stored):
    resources = deployed(name).resources.values()
    current = {r.name: r.inputs for r in resources if r.type.endswith(":Deployed")}

    for resource, facts in stored.items():
        result = provider("Deployed").check({"facts": facts}, current[resource])

        assert [failure.reason for failure in result.failures] == []
        kept = json.loads(result.inputs["facts"])
        for cluster, old in json.loads(facts).items():
            assert old.keys() <= kept[cluster].keys()
            for key in ("followers", "charts", "queues", "workloads", "ray_images"):
                assert old[key].keys() <= kept[cluster][key].keys()


@pytest.mark.parametrize(
    ("name", "old", "new", "harm"),
    [
        ("local", "memory: 40Gi", "memory: 41Gi", "RayCluster::local.train.train: spec was"),
        ("local", "train:", "training:", "RayCluster::local.train.train would be deleted"),
        ("aws-options", "static", "none", "userData was"),
    ],
)
def test_the_pins_notice_an_edit_that_does_harm(name, old, new, harm):
    text = (STACKS / f"Pulumi.{name}.yaml").read_text().replace(old, new)

    current = fingerprints(deploy_stack(text).resources)

    assert harm in "\n".join(harmful_changes(pinned(f"resources.{name}"), current))
