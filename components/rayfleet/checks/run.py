"""Runs rules over a scope."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from rayfleet.checks.rule import Rule
from rayfleet.checks.scope import BATCH, Scope, Subject
from rayfleet.checks.verdicts import Verdict, Verdicts
from rayfleet.finding import Finding


def run_rules(
    scope: Scope,
    rules: Sequence[Rule],
    subjects: Sequence[Subject] | None = None,
    *,
    survive_crashes: bool = False,
    verdicts: Verdicts | None = None,
) -> Iterator[tuple[Subject, Finding]]:
    """Judges `subjects`, or else all of the scope's. Rules find their defaults, under the user's
    settings, in `scope.settings[rule_id]`."""
    judged = scope.subjects if subjects is None else subjects
    settings = {r.id: {**r.defaults, **scope.settings.get(r.id, {})} for r in rules}
    scope = replace(
        scope,
        subjects=[subject for subject in scope.subjects if not _is_fragment(subject)],
        settings={**scope.settings, **settings},
    )

    def judge(batch: Sequence[Subject], rules: Sequence[Rule]) -> dict[Subject, Verdict]:
        found = defaultdict(list)
        for rule in rules:
            for subject, fault in rule.faults(batch, scope, survive_crashes=survive_crashes):
                found[subject].append((rule, fault))
        return found

    judging = verdicts.judging(scope, rules, judge) if verdicts else judge
    alike = defaultdict(list)
    for subject in judged:
        alike[subject.kind, subject.implied, _is_fragment(subject)].append(subject)
    found: dict[Subject, Verdict] = {}
    for traits, group in alike.items():
        applicable = _applicable(tuple(rules), *traits)
        for start in range(0, len(group), BATCH):
            found |= judging(group[start : start + BATCH], applicable)
    for subject in judged:
        for rule, fault in found.pop(subject, ()):
            yield subject, rule.finding(subject, fault)


@lru_cache(maxsize=1024)
def _applicable(
    rules: tuple[Rule, ...], kind: str, implied: bool, is_fragment: bool
) -> Sequence[Rule]:
    """Kept, since a repository or a fleet has hundreds of scopes."""
    return [
        rule
        for rule in rules
        if (not rule.kinds or kind in rule.kinds)
        and (rule.needs_others or not implied)
        and (rule.judges_patches or not is_fragment)
    ]


def _is_fragment(subject: Subject) -> bool:
    """A patch of a ConfigMap replaces whole files, so these can be judged as they stand."""
    return subject.partial and subject.kind != "ConfigMap"
