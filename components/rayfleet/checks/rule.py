"""The `@rule` decorator, and the faults that a rule yields."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.placeholders import Placeholder
from rayfleet.checks.scope import Scope, Subject
from rayfleet.fieldpath import format_path
from rayfleet.finding import PLACEHOLDER, Finding, Severity

Pack = Literal["baseline", "production"]


@dataclass(frozen=True)
class Fault:
    severity: Severity
    at: Field
    """Inside the judged subject."""
    message: str
    fix: str


def error(at: Field, message: str, fix: str) -> Fault:
    """A fault that can never work, or is unsafe."""
    return Fault(Severity.ERROR, at, message, fix)


def warning(at: Field, message: str, fix: str) -> Fault:
    """A fault that works, but is unwise or may leave pods waiting."""
    return Fault(Severity.WARNING, at, message, fix)


def unchecked(at: Field, message: str, fix: str) -> Fault:
    """A value, or an object that is referred to, is not known, so nothing can be said."""
    return Fault(Severity.UNCHECKED, at, message, fix)


Judge = Callable[[Subject, Scope], Iterable[Fault]]


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    kinds: tuple[str, ...]
    """The kinds that it judges; none for every kind."""
    judge: Judge
    needs_others: bool = False
    """It looks at other objects, so a policy pack can run it only over the whole stack."""
    pack: Pack = "baseline"
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Its settings, which the user may override."""
    judges_patches: bool = False
    """It draws no conclusion from a field's absence, so it holds for part of an object too."""
    superseded_by: tuple[str, ...] = ()
    """More specific rules. Where one of them reports the same field, only its finding is shown."""

    @property
    def explanation(self) -> str:
        """The judge's docstring: one line on what must hold, then why, and what to do."""
        return inspect.getdoc(self.judge) or ""

    def findings(self, subject: Subject, scope: Scope) -> list[Finding]:
        return [self.finding(subject, fault) for _, fault in self.faults([subject], scope)]

    def faults(
        self, subjects: Iterable[Subject], scope: Scope, *, survive_crashes: bool = False
    ) -> Iterator[tuple[Subject, Fault]]:
        judge = self.judge
        for subject in subjects:
            try:
                for fault in judge(subject, scope):
                    yield subject, fault
            except UnknownValueError as unknown:
                yield subject, _not_known(unknown.field)
            except Exception as crash:
                if not survive_crashes:
                    raise
                yield subject, _crashed(subject, crash)

    def finding(self, subject: Subject, fault: Fault) -> Finding:
        path, rule_id = fault.at.path, self.id
        if isinstance(fault.at.raw, Placeholder):
            message = "This is filled in later, so the rules that need it were not applied."
            fault = unchecked(fault.at, message, "Check the file once it is filled in.")
            rule_id = PLACEHOLDER
        return Finding(
            rule_id,
            fault.severity,
            str(subject),
            format_path(path),
            fault.message,
            fault.fix,
            subject.locate(path),
        )


def _not_known(at: Field) -> Fault:
    return unchecked(
        at,
        "The rule needs a value that is not known yet.",
        "Preview again once the resources that it comes from exist.",
    )


def _crashed(subject: Subject, crash: Exception) -> Fault:
    """A bug in one rule must neither stop a deployment nor pass for a clean result."""
    return unchecked(
        subject.body,
        f"The rule failed on this object with {type(crash).__name__}.",
        "Report it as a bug in rayfleet, with the object.",
    )


def rule(
    id: str,
    *kinds: str,
    needs_others: bool = False,
    pack: Pack = "baseline",
    defaults: Mapping[str, Any] | None = None,
    judges_patches: bool = False,
    superseded_by: tuple[str, ...] = (),
) -> Callable[[Judge], Rule]:
    """Every Rule at the top level of a module under `checks/rules/` is in the catalogue."""
    return lambda judge: Rule(
        id, kinds, judge, needs_others, pack, defaults or {}, judges_patches, superseded_by
    )
