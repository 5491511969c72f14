"""The rules against the real parts, on seeded mutants of sound manifests."""

import pytest

from tests.support.mutants.manifests import seeds
from tests.support.mutants.mutators import mutants, sound
from tests.support.mutants.real_parts import FAILURES, RUNS, RealParts
from tests.support.mutants.records import outcomes_of
from tests.support.mutants.score import judged, report, share_flagged


def missed(results):
    return "\n".join(str(result) for result in results if result.is_missed)


def test_what_the_api_server_refuses_is_flagged(sandbox):
    parts = RealParts(sandbox.cluster())
    names = [name for name in seeds() if not name.startswith(("kueue", "karpenter"))]
    assert not any(parts.refusal(sound(name), "default") for name in names)
    tried = ((mutant, parts.refusal(mutant, "default")) for mutant in mutants(200, 3, names))
    results = judged((mutant, outcome) for mutant, outcome in tried if outcome)
    assert len(results) >= 50
    assert share_flagged(results) >= 0.95, missed(results)


@pytest.mark.long
def test_what_fails_is_flagged_and_what_is_called_impossible_does_not_run(tmp_path):
    results = judged(outcomes_of(mutants(2000, 2), tmp_path / "outcomes.jsonl"))
    print(report(results))
    assert len(results) == 2000
    assert {result.outcome.name for result in results} >= {*FAILURES, RUNS}
    assert [str(result) for result in results if result.is_false_error] == []
    assert share_flagged(results) >= 0.95, missed(results)
