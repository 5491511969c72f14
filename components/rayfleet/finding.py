"""Findings: the errors, warnings and unchecked values that loading and the rules report."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from rayfleet.errors import Location, RayfleetError

SPEC_RULE = "spec"
UNREADABLE, DUPLICATE_KEY = "input/unreadable", "input/duplicate-key"
NOT_RENDERED, PLACEHOLDER = "input/not-rendered", "input/placeholder"
INPUT_RULES = (UNREADABLE, DUPLICATE_KEY, NOT_RENDERED, PLACEHOLDER)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    object: str
    path: str
    message: str
    fix: str
    location: Location | None = None

    def __str__(self) -> str:
        where = f"{self.location}: " if self.location else ""
        subject = " ".join(part for part in (self.object, self.path) if part)
        return f"{where}{self.severity} [{self.rule}] {subject}: {self.message} {self.fix}".rstrip()


class FindingsError(RayfleetError):
    """The errors that stop a stack, all together."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__("\n".join(map(str, self.findings)))


def in_reading_order(findings: Iterable[Finding]) -> list[Finding]:
    def place(finding: Finding) -> tuple[str, int]:
        location = finding.location
        return (location.file, location.line or 0) if location else ("", 0)

    return sorted(findings, key=place)
