"""The fit check against real schedulers, on seeds that benchmarks/fit_*.py run by the hundred."""

import pytest

from tests.support.fit.elastic_mixes import elastic_mix
from tests.support.fit.mixes import mix
from tests.support.fit.ray_demands import case
from tests.support.fit.real_karpenter import compared
from tests.support.fit.real_volcano import outcome, real_volcano

VOLCANO_SEEDS = (2, 4, 8, 20, 36, 42, 96)
RAY_SEEDS = (0, 2, 3, 5, 6, 7)
AGREED = {("never", False), ("passes", True)}


def test_the_check_agrees_with_volcano(tmp_path):
    mixes = sorted(map(mix, VOLCANO_SEEDS), key=lambda one: one.config)
    with real_volcano(tmp_path) as volcano:
        outcomes = {one.seed: outcome(volcano, one) for one in mixes}
    assert set(outcomes.values()) == AGREED, outcomes


@pytest.mark.long
@pytest.mark.parametrize("first", [0, 1], ids=["with-volcano", "alone"])
def test_the_check_agrees_with_karpenter_and_kueue_on_100_mixes(first):
    found, undecided = {}, []
    for one, cause in compared([elastic_mix(seed) for seed in range(first, 200, 2)]):
        found[one.seed] = one.verdict(), not cause
        print(one.seed, one.kind, one.at_limit, one.verdict(), cause or "started")
        undecided += [one.seed] * (cause == "undecided")

    assert undecided == []
    certain = {seed: pair for seed, pair in found.items() if pair[0] != "doubt"}
    assert {seed: pair for seed, pair in certain.items() if pair not in AGREED} == {}
    assert set(certain.values()) == AGREED and len(certain) >= 90


def test_the_check_agrees_with_ray():
    pytest.importorskip("ray")
    from tests.support.fit.real_ray import granted_by_ray, why_ray_cannot_run

    if reason := why_ray_cannot_run():
        pytest.skip(f"Ray {reason}")
    cases = [case(seed) for seed in RAY_SEEDS]
    granted = granted_by_ray([one.demand for one in cases])
    outcomes = {one.seed: (one.verdict(), g) for one, g in zip(cases, granted, strict=True)}
    assert set(outcomes.values()) == AGREED, outcomes
