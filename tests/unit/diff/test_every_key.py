"""No key of the stack file comes out safe, or as no change, unless safe_keys.yaml says why.

A key that is newer than the release is edited in every run. `make long` edits all of them.
"""

import re
from collections import defaultdict

import pytest
import yaml

from rayfleet.report.diff.impact import Level
from tests.release.pins import pinned
from tests.support.edits import diff_of
from tests.support.edits.mutations import mutations, schema_keys
from tests.support.stacks import ROOT

KEYS = dict(schema_keys())
REASONS = yaml.safe_load((ROOT / "tests/support/edits/safe_keys.yaml").read_text())
LISTED = {key for keys in REASONS.values() for key in keys.split()}


def unexplained(keys):
    """Each key that is not listed, and that has a safe edit or none with any impact."""
    keys, safe, graver = set(keys) - LISTED, defaultdict(list), set()
    for edit in mutations(keys):
        for diff in (diff_of(edit.old, edit.new), diff_of(edit.new, edit.old)):
            if diff.level > Level.SAFE:
                graver.add(edit.key)
            elif diff.impacts:
                safe[edit.key].append(edit.values)
    hint = "No edit of it has an impact. Give it in a stack of tests/support/edits, or list it."
    return dict.fromkeys(keys - graver, hint) | safe


def test_a_new_key_is_not_safe_by_default():
    released = {re.sub(r"\.\*|\[\]", "", path) for path in pinned("config-keys")}

    assert unexplained(key for key, path in KEYS.items() if path not in released) == {}


def test_a_safe_key_that_is_not_listed_would_be_found(monkeypatch):
    monkeypatch.setitem(globals(), "LISTED", set())
    keys = ["volcano.PriorityClass.description", "waiver.Waiver.reason", "workload.Workload.env"]

    assert sorted(unexplained(keys)) == keys[:2]


def test_each_listed_key_exists():
    assert LISTED - KEYS.keys() == set()


@pytest.mark.long
def test_no_key_is_safe_without_a_reason():
    assert unexplained(KEYS) == {}
