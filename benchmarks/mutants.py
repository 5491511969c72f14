"""How many broken manifests the rules flag, by the word of the real API server and operators.

    python -m benchmarks.mutants outcomes.jsonl --count 2000 --seed 1

The file keeps each mutant with its outcome. A second run tries only those that it lacks, so after
a change to the rules it judges them again with no sandbox.
"""

import argparse
from pathlib import Path

from tests.support.mutants.manifests import seeds
from tests.support.mutants.mutators import mutants
from tests.support.mutants.records import outcomes_of
from tests.support.mutants.score import judged, report, share_flagged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--manifests", nargs="+", choices=list(seeds()))
    options = parser.parse_args()
    drawn = mutants(options.count, options.seed, options.manifests)
    results = judged(outcomes_of(drawn, options.file))
    print(*(one for one in results if one.is_missed or one.is_false_error), sep="\n")
    print(report(results), f"\nFlagged: {share_flagged(results):.1%}")


if __name__ == "__main__":
    main()
