"""Groups the findings that several rules give for one fault, so that it is reported once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from rayfleet.checks.rule import Rule
from rayfleet.fieldpath import FieldPath
from rayfleet.finding import Finding, Severity

_RANK = {Severity.ERROR: 0, Severity.WARNING: 1}


def by_fault(findings: Iterable[Finding], rules: Mapping[str, Rule]) -> list[list[Finding]]:
    """The findings on one subject. Each group starts with the one to show: the most severe, and
    of equals the more specific rule's."""
    groups = [[finding] for finding in findings]
    by_field: dict[tuple[str, FieldPath], list[list[Finding]]] = defaultdict(list)
    for group in groups:
        if group[0].severity in _RANK:
            by_field[group[0].rule, group[0].steps].append(group)
    by_parent = {(rule, steps[:-1]): found for (rule, steps), found in by_field.items()}
    for (rule, steps), general in by_field.items():
        for other in rules[rule].gives_way_to:
            # One rule may point at a field, and the other at the map that holds it.
            specific = (
                by_field.get((other, steps))
                or by_field.get((other, steps[:-1]))
                or by_parent.get((other, steps))
            )
            if specific:
                for group in general:
                    specific[0] += group
                    group.clear()
    return [sorted(group, key=_rank) for group in groups if group]


def is_as_severe(finding: Finding, other: Finding) -> bool:
    return _rank(finding) <= _rank(other)


def _rank(finding: Finding) -> int:
    return _RANK.get(finding.severity, len(_RANK))
