"""Commands, variables and the settings of operators. Each fault comes with a near miss."""

import pytest

from tests.support.fault_table import assert_fires_only_on_the_fault
from tests.support.faults import any_pod, tables


@pytest.mark.parametrize("row", [*any_pod.FAULTS, *tables.FAULTS], ids=str)
def test_a_fault_is_reported_and_its_near_miss_is_not(row):
    assert_fires_only_on_the_fault(row)
