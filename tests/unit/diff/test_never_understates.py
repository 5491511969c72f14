"""Cut access, fixed fields, volumes, stores left behind, and what `diff` does not know."""

import copy
import json
import random
from dataclasses import asdict, replace
from functools import reduce
from operator import getitem

import pytest
import yaml

from rayfleet.checks.field import Field
from rayfleet.deployed import DeployedProvider
from rayfleet.graph.cluster_view import cluster_views
from rayfleet.graph.facts import stack_facts
from rayfleet.graph.inventory import inventory_of
from rayfleet.render.bundle import Manifest
from rayfleet.render.patch import merged
from rayfleet.report.diff.changes import Inventory, edit, inventory
from rayfleet.report.diff.impact import Level
from rayfleet.report.diff.impacts.context import DiffContext
from rayfleet.report.diff.impacts.dispatch import impacts_of
from rayfleet.spec.freeform import leaves
from tests.support.edits import diff_of, edited, said, side
from tests.support.stacks import ROOT, data

TABLE = yaml.safe_load((ROOT / "tests/support/edits/platform.yaml").read_text())


@pytest.fixture(scope="module")
def bases():
    files = {name: ROOT / path for name, path in TABLE["bases"].items()}
    return {name: yaml.safe_load(file.read_text())["config"] for name, file in files.items()}


@pytest.mark.parametrize(
    ("case", "status", "effect", "words"),
    [
        ("diff-etcd-replicas", 1, "refused", "replicaCount cannot change once deployed"),
        ("diff-policy-on", 0, "cuts-access", "all ingress that no NetworkPolicy admits"),
        ("diff-store-read-only", 0, "cuts-access", "s3:PutObject on arn:aws:s3:::acme-ckpt/*"),
        ("diff-store-rename", 0, "strands-data", "get store home2"),
        ("gcs-size-shrink", 1, "refused", "has 8Gi, and cannot shrink to 2Gi"),
    ],
)
def test_a_reported_edit(stacks, case, status, effect, words):
    folder = ROOT / "tests" / "edits" / case

    result, found = stacks(folder / "old.yaml", folder / "new.yaml")

    gravest = found["new"]["impacts"][0]
    assert (result, gravest["level"], gravest["effect"]) == (status, "disruptive", effect)
    assert words in gravest["detail"]


@pytest.mark.parametrize("name", TABLE["edits"])
def test_an_edit_and_its_deploy(bases, name):
    row = TABLE["edits"][name]
    old = edited(bases[row.get("base", "platform")], **row.get("from", {}))
    old, new = side(old), side(edited(old, **row["edit"]))

    diff = diff_of(old, new)

    level = row["says"].partition(" ")[0]
    assert any(line.startswith(row["says"]) for line in said(diff)), said(diff)
    assert str(diff.level) == row.get("gravest", level), said(diff)
    assert row.get("words", "") in " ".join(one.detail for one in diff.impacts)
    refusals = [one.detail for one in diff.impacts if str(one.effect) == "refused"]
    failures = DeployedProvider().check(recorded(old), recorded(new)).failures
    assert bool(failures) == bool(refusals)
    assert all(refusal in failures[0].reason for refusal in refusals)


def recorded(stack):
    """The inputs of the stack's `Deployed`."""
    facts = stack_facts(stack.spec, cluster_views(stack.spec))
    return {
        "facts": json.dumps({name: asdict(own) for name, own in facts.items()}),
        "inventory": json.dumps(asdict(inventory_of(stack.spec, stack.bundle))),
        "applied": False,
    }


def test_a_teams_own_stack_cannot_shrink_a_volume(bases):
    shrunk = data("ray: {clusters: {train: {faultTolerance: {server: {size: 4Gi}}}}}")
    sides = (side(bases["platform"]), side(edited(bases["platform"], **shrunk)))

    diff = diff_of(*(replace(one, is_team_stack=True) for one in sides))

    assert "disruptive refused this deploy" in said(diff)


def test_a_setting_of_another_program_is_not_safe(bases):
    diff = diff_of(bases["platform"], bases["platform"] | {"aws:profile": "other"})

    assert said(diff) == {"caution unassessed config aws:profile"}


def test_no_operation_on_an_unknown_kind_is_safe(bases):
    def with_widget(size):
        stack = side(bases["platform"])
        body = {
            "apiVersion": "a.example/v1",
            "kind": "Widget",
            "metadata": {"name": "w"},
            "n": size,
        }
        cluster = stack.bundle.clusters["main"]
        cluster = replace(cluster, manifests=(*cluster.manifests, Manifest(body)))
        return replace(stack, bundle=replace(stack.bundle, clusters={"main": cluster}))

    none, small, large = side(bases["platform"]), with_widget(1), with_widget(2)

    for old, new in ((none, small), (small, large), (large, none)):
        assert diff_of(old, new).level is Level.CAUTION


@pytest.mark.parametrize("name", ["platform", "fleet", "eks"])
def test_an_unknown_field_is_safe_on_no_kind(bases, name):
    stack = side(bases[name])
    items = inventory(stack.bundle, stack.bundle, {}, {}).old
    one_of_each = {(item.kind, item.type): item for item in items.values()}
    assert len(one_of_each) > 20

    for item in one_of_each.values():
        for patch in ({"unknown": 1}, {"spec": {"unknown": 1}}, {"values": {"unknown": 1}}):
            body = Field(merged(item.body.raw, patch))
            new = replace(item, subject=replace(item.subject, body=body))
            changes = Inventory({item.key: item}, {new.key: new}, [edit(item, new)])
            levels = [one.level for one in impacts_of(DiffContext(changes, stack, stack))]
            assert max(levels, default=Level.SAFE) > Level.SAFE, (str(item), patch)


def test_a_patch_of_the_wrong_type_is_assessed_like_any_other(bases):
    stack, chance = side(bases["platform"]), random.Random(1)
    items = inventory(stack.bundle, stack.bundle, {}, {}).old.values()

    for item in {item.kind: item for item in items}.values():
        paths = {path[:n] for path, _ in leaves(item.body.raw) for n in range(1, len(path) + 1)}
        for path in chance.sample(sorted(paths, key=str), min(len(paths), 25)):
            body = copy.deepcopy(item.body.raw)
            wrong = chance.choice([7, "text", True, [], [7], [{"a": 1}], {"a": [1]}])
            reduce(getitem, path[:-1], body)[path[-1]] = wrong
            new = replace(item, subject=replace(item.subject, body=Field(body)))
            for a, b in ((item, new), (new, item)) if edit(item, new) else ():
                changes = Inventory({a.key: a}, {b.key: b}, [edit(a, b)])
                assert list(impacts_of(DiffContext(changes, stack, stack))), (str(item), path)
