"""Compares the fit check with real Karpenter and Kueue: python -m benchmarks.fit_elastic [N]."""

import argparse
import sys
from collections import Counter

from tests.support.fit.elastic_mixes import elastic_mix
from tests.support.fit.real_karpenter import compared


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mixes", type=int, nargs="?", default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, nargs="+", help="only these")
    options = parser.parse_args()
    seeds = options.seeds or range(options.first_seed, options.first_seed + options.mixes)
    mixes, table, causes = list(map(elastic_mix, seeds)), Counter(), Counter()
    for mix, cause in compared(mixes):
        table[mix.verdict(), not cause] += 1
        causes[(cause or "started").partition(":")[0]] += 1
        rules = sorted({finding.rule for finding in mix.findings})
        print(mix.seed, mix.kind, mix.varied, mix.verdict(), *rules, cause or "started", flush=True)
    print(f"\n{len(mixes)} mixes, {sum(mix.at_limit for mix in mixes)} at the limit:")
    print(dict(Counter(mix.kind for mix in mixes)), dict(causes))
    for verdict in ("never", "doubt", "passes"):
        print(f"{verdict:8} started {table[verdict, True]:4}   waited {table[verdict, False]:4}")
    return int(bool(table["never", True] or table["passes", False] or causes["undecided"]))


if __name__ == "__main__":
    sys.exit(main())
