"""Groups the findings that several rules give for one fault, so that it is reported once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from rayfleet.checks.rule import Rule
from rayfleet.finding import Finding, Severity

_RANK = {Severity.ERROR: 0, Severity.WARNING: 1}
_LAST_STEP = re.compile(r"""\.[^.\[\]]+$|\[(?:[0-9]+|"[^"]*")\]$""")


def by_fault(findings: Iterable[Finding], rules: Mapping[str, Rule]) -> list[list[Finding]]:
    """The findings on one subject. Each group starts with the one to show: the most severe, and
    of equals the more specific rule's."""
    groups = [[finding] for finding in findings]
    by_field: dict[tuple[str, str], list[list[Finding]]] = defaultdict(list)
    for group in groups:
        if group[0].severity in _RANK:
            by_field[group[0].rule, group[0].path].append(group)
    by_parent = {(rule, _parent(path)): found for (rule, path), found in by_field.items()}
    for (rule, path), general in by_field.items():
        for other in rules[rule].superseded_by:
            # One rule may point at a field, and the other at the map that holds it.
            specific = (
                by_field.get((other, path))
                or by_field.get((other, _parent(path)))
                or by_parent.get((other, path))
            )
            if specific:
                for group in general:
                    specific[0] += group
                    group.clear()
    return [sorted(group, key=_rank) for group in groups if group]


def is_as_severe(finding: Finding, other: Finding) -> bool:
    return _rank(finding) <= _rank(other)


def _parent(path: str) -> str:
    return _LAST_STEP.sub("", path)


def _rank(finding: Finding) -> int:
    return _RANK.get(finding.severity, len(_RANK))
