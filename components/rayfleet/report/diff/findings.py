"""The findings that an edit adds, fixes or waives."""

from collections.abc import Sequence
from dataclasses import dataclass

from rayfleet.finding import Finding, Severity
from rayfleet.report.diff.side import Side


@dataclass(frozen=True)
class FindingChanges:
    new: Sequence[Finding] = ()
    fixed: Sequence[Finding] = ()
    waived: Sequence[Finding] = ()
    """Newly waived findings. Each has the waiver's reason in place of its fix."""
    standing: Sequence[Finding] = ()
    """The same on both sides."""

    @property
    def errors(self) -> list[Finding]:
        return [f for f in (*self.new, *self.standing) if f.severity is Severity.ERROR]


def compare_findings(old: Side, new: Side) -> FindingChanges:
    """A finding whose figures change is new, and the old one is not called fixed."""
    before = set(map(_content, old.findings))
    was_waived = set(map(_topic, old.waived))
    still = set(map(_topic, (*new.findings, *new.waived)))
    ordered = sorted(new.findings, key=lambda finding: list(Severity).index(finding.severity))
    return FindingChanges(
        [finding for finding in ordered if _content(finding) not in before],
        # Rules do not run on an invalid stack, so its silence fixes nothing.
        [] if new.is_invalid else [f for f in old.findings if _topic(f) not in still],
        [
            Finding(f.rule, f.severity, f.object, f.path, f.message, f"Waived: {why}", f.location)
            for f, why in new.waived.items()
            if _topic(f) not in was_waived
        ],
        [finding for finding in ordered if _content(finding) in before],
    )


def _topic(finding: Finding) -> tuple[str, str]:
    return finding.rule, finding.object


def _content(finding: Finding) -> tuple[str, ...]:
    return *_topic(finding), finding.severity, finding.message
