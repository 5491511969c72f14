"""Queues that someone else owns, with and without their limits."""

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.finding import Severity
from tests.support.stacks import bundle_of, loaded, spec_errors, stack_text

LIMITED = {"research": {"capability": {"gpu": 8}}}


def sections(existing, gpus=12):
    workers = {"gpu": {"pool": "gpu", "gpu": 1, "replicas": gpus}}
    train = {"version": "2.58.0", "queue": "research", "workers": workers}
    return {
        "volcano": {"operator": {"install": False}, "existingQueues": existing},
        "ray": {"operator": {"install": False}, "clusters": {"train": train}},
    }


@pytest.mark.parametrize(
    ("existing", "gpus", "errors"),
    [
        (LIMITED, 12, ["fit/exceeds-queue-capability"]),
        (LIMITED, 8, []),
        (["research"], 12, []),
        ({"research": {}}, 12, []),
    ],
)
def test_a_gang_is_judged_against_the_stated_limits(existing, gpus, errors):
    findings = check_stack(loaded(**sections(existing, gpus)), Review())

    assert [one.rule for one in findings if one.severity is Severity.ERROR] == errors


def test_stating_limits_deploys_no_queue():
    assert "Queue" not in {one.kind for one in bundle_of(**sections(LIMITED)).manifests}


def test_a_mistake_in_the_limits_is_one_error():
    (error,) = spec_errors(stack_text(**sections({"research": {"capabilty": {"gpu": 8}}})))

    assert error.path == "existingQueues.research.capabilty"
