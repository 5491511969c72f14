"""What the comparison in tests/e2e/test_mutants.py rests on."""

import pytest

from rayfleet.checks.catalogue import catalogue
from tests.support.mutants.manifests import seeds
from tests.support.mutants.mutators import MUTATORS, mutants, sound
from tests.support.mutants.score import NEEDS_REAL_NODES, verdict


@pytest.mark.parametrize("name", seeds())
def test_a_sound_manifest_gets_no_finding(name):
    assert [str(finding) for finding in verdict(sound(name))] == []


def test_a_seed_gives_the_same_distinct_mutants_of_every_kind():
    drawn = mutants(300, 1)
    assert drawn == mutants(300, 1)
    assert len({repr(mutant.objects) for mutant in drawn}) == 300
    assert {mutant.mutation for mutant in drawn} == {mutator.__name__ for mutator in MUTATORS}


def test_the_excused_rules_exist():
    assert set(NEEDS_REAL_NODES) <= catalogue().keys()
