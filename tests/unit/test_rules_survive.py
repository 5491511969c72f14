"""No rule crashes on a malformed object or a late value. The mutations are seeded."""

import os
import random
import traceback
from dataclasses import replace
from functools import partial

import pytest

from rayfleet.checks.bundles import aws_scope, cluster_scope
from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.field import Field
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import Scope
from rayfleet.graph.loaded import render_loaded
from rayfleet.load.origins import field_locator
from rayfleet.load.stack import load_stack
from rayfleet.render.late import Concat, Json, Late, Ref
from tests.support import fault_table
from tests.support.faults.tables import FAULTS
from tests.support.rules import CASES, SHARED, needs_shared, subjects_for
from tests.support.stacks import ROOT

MUTATIONS = int(os.environ.get("RAYFLEET_MUTATIONS", "500"))
WRONG = [
    *(None, True, 0, -1, 1.5, 10**19, 1e300),
    *(
        "",
        " ",
        "x",
        "0",
        "-1",
        "1e99",
        "²",
        "9" * 5000,
        "{",
        "[1]",
        "a: [",
        "null",
        '{"a": 1}',
        "/",
    ),
    *([], [None], [[]], ["x"], [1], [{}], {}, {"x": None}, {"name": {}}),
    *(Late(), Ref("a", "b"), [Late()], Concat(("a", Late())), Json({"a": Late()})),
]


def paths_in(data, path=()):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield (*path, key)
            yield from paths_in(data[key], (*path, key))


def with_value(data, path, value):
    if not path:
        return value
    copy = data.copy()
    copy[path[0]] = with_value(data[path[0]], path[1:], value)
    return copy


def crashes_in(scopes):
    """By the line that raised, with the mutation that led there."""
    places = {}
    for scope in scopes:
        for index, subject in enumerate(scope.subjects):
            for path in paths_in(subject.body.raw):
                field = (subject.kind, *(step for step in path if isinstance(step, str)))
                places.setdefault(field, []).append((scope, index, path))
    chooser, crashes, rules = random.Random(0), {}, list(catalogue().values())
    fields = list(places.values())
    for _ in range(MUTATIONS):
        scope, index, path = chooser.choice(chooser.choice(fields))
        subjects, value = list(scope.subjects), chooser.choice(WRONG)
        body = Field(with_value(subjects[index].body.raw, path, value))
        subjects[index] = replace(subjects[index], body=body)
        try:
            list(run_rules(replace(scope, subjects=subjects), rules))
        except Exception as crash:
            frames = traceback.extract_tb(crash.__traceback__)
            frame = [frame for frame in frames if "/rayfleet/" in frame.filename][-1]
            where = f"{frame.filename.rpartition('/rayfleet/')[2]}:{frame.lineno}"
            crashes[where] = f"{crash!r:.80} with {subjects[index]} {path} = {value!r:.30}"
    return crashes


def stack_scopes():
    for file in sorted((ROOT / "stacks").glob("Pulumi.*.yaml")):
        stack = load_stack(file)
        bundle, locator = render_loaded(stack), partial(field_locator, stack)
        yield from (cluster_scope(cluster, locator) for cluster in bundle.clusters.values())
        yield from (aws_scope(region, locator) for region in bundle.aws.values())


def file_scopes(folder, pattern):
    return (Scope(subjects_for(file.read_text())) for file in sorted(folder.glob(pattern)))


def variation_scopes():
    return (Scope(fault_table.subjects(row.bad)) for row in FAULTS)


case_scopes = partial(file_scopes, CASES, "*/bad.yaml")
sample_scopes = partial(file_scopes, SHARED, "upstream/*/samples/**/*.yaml")


@pytest.mark.parametrize(
    "scopes",
    [stack_scopes, case_scopes, variation_scopes, pytest.param(sample_scopes, marks=needs_shared)],
    ids=["stacks", "cases", "variations", "samples"],
)
def test_no_rule_crashes(scopes):
    crashes = crashes_in(scopes())
    assert not crashes, "\n".join(f"{where}: {what}" for where, what in crashes.items())
