"""The tables of faults that cross the subjects of the rules."""

from tests.support.faults import surroundings, variations

FAULTS = [*variations.FAULTS, *surroundings.FAULTS]


def covered_in(*subjects):
    return {row.rule for row in FAULTS if row.rule.partition("/")[0] in subjects}
