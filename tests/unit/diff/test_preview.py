"""Events on AWS, made up here because no real plugin runs. tests/e2e/test_diff.py has real ones."""

from rayfleet.render.aws import types
from rayfleet.report.diff.formats.comment import as_markdown
from rayfleet.report.diff.preview import preview_from
from tests.support.edits import AWS_BASE, diff_of, said

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
END = {"summaryEvent": {"resourceChanges": {}}}


def step(operation, kind, name, old, new, **more):
    states = {side: {"inputs": inputs} for side, inputs in (("old", old), ("new", new)) if inputs}
    urn = f"urn:pulumi:prod::rayfleet::{kind}::{name}"
    return {
        "resourcePreEvent": {
            "metadata": {"op": operation, "urn": urn, "type": kind} | states | more
        }
    }


def live(*events):
    return diff_of(AWS_BASE, AWS_BASE, preview_from([*events, END]))


def test_drift_that_rolls_a_pool_and_replaces_a_bucket_is_found_in_unchanged_files():
    group = {"amiType": "AL2023_x86_64_NVIDIA", "scalingConfig": {"maxSize": 4}}
    before, after = (group | {"launchTemplate": {"version": v}} for v in ("3", UNKNOWN))
    bucket = (types.BUCKET, "main.store.kept.bucket", {"bucket": "a"})

    diff = live(
        step("update", types.NODE_GROUP, "main.pool.gpu.nodes", before, after),
        step("create-replacement", *bucket, {"bucket": "b"}, keys=["bucket"]),
        step("replace", *bucket, {"bucket": "b"}, keys=["bucket"]),
        step("delete-replaced", *bucket, None),
        step("update", "aws:rds/instance:Instance", "own", {"size": 1}, {"size": 2}),
    )

    assert said(diff) == {
        "data-loss deletes-data store kept",
        "disruptive rolls-gpu-nodes pool gpu",
        "caution unassessed Instance/own",
    }
    assert "Pulumi plans 1 to replace, 2 to update" in as_markdown(diff)


def test_an_error_fails_the_preview_and_is_shown_without_colours_or_secrets():
    message = "<{%fg 1%}>error:<{%reset%}> cannot reach postgres://me:q7Zk3vR9@db\n"

    diff = live({"diagnosticEvent": {"severity": "error", "message": message}})

    assert diff.has_errors
    assert diff.preview.errors == ["error: cannot reach postgres://me:[secret]@db"]
