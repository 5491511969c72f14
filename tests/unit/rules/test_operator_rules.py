import json
from dataclasses import replace
from fractions import Fraction

import pytest

from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.field import Field
from rayfleet.checks.scope import HELM_RELEASE, Subject
from rayfleet.render.bundle import NodeShape
from rayfleet.render.late import Ref
from tests.support.faults import rows
from tests.support.faults.tables import covered_in
from tests.support.rules import findings_for, findings_in, subjects_for

ROWS = [*rows("ray"), *rows("volcano")]
ENQUEUE = "volcano/enqueue-blocks-scale-up"
# It needs a stack's pools, and test_colocation.py has its cases.
EMPTY_POOL = "volcano/offline-pool-may-be-empty"
SECRET = "s3cr3t-value"


def subjects_of(objects):
    return [
        Subject(HELM_RELEASE, body["chart"], "ray-system", Field(body))
        if "chart" in body
        else subjects_for(json.dumps(body))[0]
        for body in objects
    ]


def sound(rule):
    """A copy of the first object of the rule's first near miss."""
    return json.loads(json.dumps(next(row for row in ROWS if row.rule == rule).good[0]))


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_a_fault_is_named_and_its_near_miss_passes(row):
    found = findings_in(subjects_of(row.bad), row.rule)
    assert any(f.severity == row.severity and row.words in str(f) for f in found), found
    assert findings_in(subjects_of(row.good), row.rule) == []


def test_every_rule_has_a_row():
    ours = {rule for rule in catalogue() if rule.startswith(("ray/", "volcano/"))}
    # Only a stack can have these faults: see test_collisions_and_reruns.py.
    reruns = {"ray/finished-job-runs-again", "volcano/finished-job-runs-again"}
    # Their cases are whole stacks, in tests/unit/serve/test_reported_stacks.py.
    ways_in = {"ray/policy-blocks-load-balancer", "ray/serve-controller-missing"}
    assert ours == {row.rule for row in ROWS} | {
        ENQUEUE,
        EMPTY_POOL,
    } | reruns | ways_in | covered_in("ray", "volcano")


@pytest.mark.parametrize(("smallest", "expected"), [(0, 1), (4, 0)])
def test_enqueue_is_reported_only_with_a_pool_that_grows(smallest, expected):
    pool = NodeShape("gpu", {"nvidia.com/gpu": Fraction(4)}, {}, (), smallest, 4)
    config = subjects_of([sound("volcano/unknown-plugin")])
    assert len(findings_in(config, ENQUEUE, pools=[pool])) == expected


def test_a_queue_tree_may_be_five_deep():
    def chain(depth):
        parents = ["root", *(f"q{level}" for level in range(depth - 1))]
        queue = sound("volcano/invalid-queue-parent")
        return subjects_of(
            queue | {"metadata": {"name": f"q{level}"}, "spec": {"parent": parent}}
            for level, parent in enumerate(parents)
        )

    assert findings_in(chain(5), "volcano/invalid-queue-parent") == []
    assert [f.object for f in findings_in(chain(6), "volcano/invalid-queue-parent")] == ["Queue/q5"]


def test_a_finding_inside_a_string_has_its_path_and_its_own_line():
    (finding,) = findings_for(
        """\
        apiVersion: ray.io/v1
        kind: RayService
        metadata: {name: demo}
        spec:
          serveConfigV2: |
            applications:
              - import_path: ranker
        """,
        "ray/invalid-serve-application",
    )
    assert finding.path == "spec.serveConfigV2.applications[0].import_path"
    assert finding.location.line == 7


def test_no_finding_repeats_a_secret():
    job = sound("ray/job-needs-shutdown")
    job["spec"]["entrypoint"] = f"login {SECRET} && train"
    job["spec"]["runtimeEnvYAML"] = f"working_dir: https://me:{SECRET}@example.com/code"
    head = job["spec"]["rayClusterSpec"]["headGroupSpec"]
    head["rayStartParams"]["redis-password"] = f"{SECRET} ${SECRET}"
    found = findings_in(subjects_of([job]), "ray/")
    assert len(found) >= 4
    assert not [finding for finding in found if SECRET[:6] in str(finding)]


def test_an_unknown_value_is_unchecked_only_where_a_rule_needs_it():
    (subject,) = subjects_of([cluster := sound("ray/no-container")])
    late = Ref("bucket", "name")
    worker = cluster["spec"]["workerGroupSpecs"][0]
    worker["template"]["spec"]["containers"][0]["env"] = [{"name": "BUCKET", "value": late}]
    assert findings_in([replace(subject, body=Field(cluster))], "ray/") == []
    worker["minReplicas"] = late
    found = findings_in([replace(subject, body=Field(cluster))], "ray/replica-bounds")
    assert [finding.severity for finding in found] == ["unchecked"]
