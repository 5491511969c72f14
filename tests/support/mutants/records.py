"""Keeps each mutant's real outcome in a file, so that changed rules need no new sandbox."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from tests.support.mutants.cluster import running_cluster
from tests.support.mutants.mutators import Mutant
from tests.support.mutants.real_parts import Outcome, RealParts


def recorded(file):
    rows = map(json.loads, file.read_text().splitlines() if file.exists() else ())
    return [(Mutant(**mutant), Outcome(*outcome)) for mutant, outcome in rows]


def outcomes_of(mutants, file):
    """Tries those that the file lacks."""
    known = [mutant for mutant, _ in recorded(file)]
    if wanted := [mutant for mutant in mutants if mutant not in known]:
        with (
            tempfile.TemporaryDirectory() as folder,
            running_cluster(Path(folder)) as cluster,
            file.open("a") as output,
        ):
            for mutant, outcome in RealParts(cluster).outcomes(wanted):
                print(json.dumps([asdict(mutant), outcome]), file=output, flush=True)
    return [(mutant, outcome) for mutant, outcome in recorded(file) if mutant in mutants]
