"""A program, stack file or script that was written against the release keeps working."""

import re

import pytest

from tests.release.pins import pinned
from tests.release.surface import SURFACES


@pytest.mark.parametrize("name", SURFACES)
def test_nothing_is_gone_and_nothing_more_is_required(name):
    old, new = set(pinned(name)), SURFACES[name]()

    gone = {line for line in old - new if " requires " not in line}
    required = {line for line in new - old if re.sub(" requires .*", "", line) in old}
    assert (sorted(gone), sorted(required)) == ([], [])
