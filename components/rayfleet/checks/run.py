"""Runs rules over a scope."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rayfleet.checks.rule import Fault, Rule, unchecked
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.verdicts import Verdict, Verdicts
from rayfleet.finding import Finding


def run_rules(
    scope: Scope,
    rules: Sequence[Rule],
    subjects: Iterable[Subject] | None = None,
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

    def judge(subject: Subject, rules: Sequence[Rule]) -> Verdict:
        found: Verdict = []
        for rule in rules:
            try:
                for fault in rule.faults(subject, scope):
                    found.append((rule, fault))
            except Exception as crash:
                if not survive_crashes:
                    raise
                found.append((rule, _crashed(subject, crash)))
        return found

    judging = verdicts.judging(scope, rules, judge) if verdicts else judge
    applicable: dict[tuple[str, bool, bool], list[Rule]] = {}
    for subject in judged:
        key = (subject.kind, subject.implied, subject.partial)
        if key not in applicable:
            applicable[key] = _applicable(rules, subject)
        for rule, fault in judging(subject, applicable[key]):
            yield subject, rule.finding(subject, fault)


def _applicable(rules: Sequence[Rule], subject: Subject) -> list[Rule]:
    kind, is_fragment = subject.kind, _is_fragment(subject)
    return [
        rule
        for rule in rules
        if (not rule.kinds or kind in rule.kinds)
        and (rule.needs_others or not subject.implied)
        and (rule.judges_patches or not is_fragment)
    ]


def _is_fragment(subject: Subject) -> bool:
    """A patch of a ConfigMap replaces whole files, so these can be judged as they stand."""
    return subject.partial and subject.kind != "ConfigMap"


def _crashed(subject: Subject, crash: Exception) -> Fault:
    """A bug in one rule must neither stop a deployment nor pass for a clean result."""
    return unchecked(
        subject.body,
        f"The rule failed on this object with {type(crash).__name__}.",
        "Report it as a bug in rayfleet, with the object.",
    )
