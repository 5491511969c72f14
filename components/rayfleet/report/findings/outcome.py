"""The result of one run of the checks, and its summary line."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rayfleet.checks.waivers import Waiver
from rayfleet.finding import Finding, Severity


@dataclass(frozen=True)
class Outcome:
    findings: Sequence[Finding]
    waived: Mapping[Finding, Waiver] = field(default_factory=dict)
    stack_files: int = 0
    objects: int = 0
    in_baseline: int = 0
    is_grouped: bool = False
    """For folders: text is by rule, not in reading order."""
    errors_only: bool = False

    @property
    def failed(self) -> bool:
        return any(finding.severity is Severity.ERROR for finding in self.findings)

    @property
    def shown(self) -> Sequence[Finding]:
        """The summary counts the others too."""
        return [f for f in self.findings if f.severity is Severity.ERROR or not self.errors_only]

    def summary(self) -> str:
        counts = Counter(finding.severity for finding in self.findings)
        checked = _counted({"stack file": self.stack_files, "object": self.objects})
        if not (checked or counts):
            return "Found no stack file and no Kubernetes object."
        parts = _counted({"error": counts[Severity.ERROR]}) or ["no errors"]
        parts += _counted({"warning": counts[Severity.WARNING]})
        others = {"unchecked": counts[Severity.UNCHECKED], "waived": len(self.waived)}
        others["in the baseline"] = self.in_baseline
        parts += (f"{count} {word}" for word, count in others.items() if count)
        return f"Checked {' and '.join(checked) or 'no object'}: {', '.join(parts)}."


def _counted(counts: Mapping[str, int]) -> list[str]:
    return [f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]


def sentence(finding: Finding) -> str:
    """A finding's text, for formats that show its rule, severity and location separately."""
    subject = " ".join(part for part in (finding.object, finding.path) if part)
    return f"{subject}: {finding.message} {finding.fix}".rstrip()
