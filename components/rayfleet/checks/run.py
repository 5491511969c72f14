"""Runs rules over a scope."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rayfleet.checks.rule import Rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.finding import Finding, Severity


def run_rules(
    scope: Scope,
    rules: Sequence[Rule],
    subjects: Iterable[Subject] | None = None,
    *,
    survive_crashes: bool = False,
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
    applicable: dict[tuple[str, bool, bool], list[Rule]] = {}
    for subject in judged:
        key = (subject.kind, subject.implied, subject.partial)
        if key not in applicable:
            applicable[key] = [rule for rule in rules if _applies(rule, subject)]
        for rule in applicable[key]:
            try:
                for finding in rule.findings(subject, scope):
                    yield subject, finding
            except Exception as crash:
                if not survive_crashes:
                    raise
                yield subject, _crashed(rule, subject, crash)


def _applies(rule: Rule, subject: Subject) -> bool:
    return (
        (not rule.kinds or subject.kind in rule.kinds)
        and (rule.needs_others or not subject.implied)
        and (rule.judges_patches or not _is_fragment(subject))
    )


def _is_fragment(subject: Subject) -> bool:
    """A patch of a ConfigMap replaces whole files, so these can be judged as they stand."""
    return subject.partial and subject.kind != "ConfigMap"


def _crashed(rule: Rule, subject: Subject, crash: Exception) -> Finding:
    """A bug in one rule must neither stop a deployment nor pass for a clean result."""
    return Finding(
        rule.id,
        Severity.UNCHECKED,
        str(subject),
        "",
        f"The rule failed on this object with {type(crash).__name__}.",
        "Report it as a bug in rayfleet, with the object.",
        subject.locate(()),
    )
