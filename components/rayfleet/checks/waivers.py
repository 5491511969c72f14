"""Waivers: a rule, an object and the reason why its findings are accepted."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from os.path import relpath
from pathlib import PurePath

from rayfleet.checks.catalogue import unknown_rule_fix
from rayfleet.checks.scope import Subject
from rayfleet.conventions.globs import matches
from rayfleet.conventions.labels import WAIVERS_ANNOTATION
from rayfleet.errors import Location
from rayfleet.finding import SPEC_RULE, Finding, Severity
from rayfleet.spec.problems import shown

INVALID_WAIVER = "waiver/invalid"
UNUSED_WAIVER = "waiver/unused"

_ANNOTATION_FORM = "Write one `rule/id: reason` to a line."


@dataclass(frozen=True)
class Waiver:
    rule: str
    object: str
    reason: str
    name: str
    """What a finding about the waiver itself calls it."""
    location: Location | None = None
    path: str | None = None

    def covers(self, finding: Finding) -> bool:
        literal_brackets = self.object.replace("[", "[[]").replace("?", "[?]")
        is_named = finding.rule == self.rule and fnmatchcase(finding.object, literal_brackets)
        return is_named and self._holds_in(finding.location)

    def _holds_in(self, where: Location | None) -> bool:
        if not (self.path and where and self.location):
            return not self.path
        file = PurePath(relpath(where.file, PurePath(self.location.file).parent))
        return any(matches(one, self.path) for one in (file, *file.parents[:-1]))

    def defect(self) -> Finding | None:
        """The finding that makes this waiver invalid, if there is one."""
        if self.rule in (SPEC_RULE, INVALID_WAIVER, UNUSED_WAIVER):
            message, fix = f"'{self.rule}' findings cannot be waived.", "Correct their cause."
        elif unknown := unknown_rule_fix(self.rule):
            message, fix = f"There is no rule {shown(self.rule)}.", unknown
        elif not self.reason.strip():
            message, fix = f"The waiver of {self.rule} gives no reason.", _ANNOTATION_FORM
        else:
            return None
        return Finding(INVALID_WAIVER, Severity.ERROR, self.name, "", message, fix, self.location)

    def unused(self, flagged: list[str]) -> Finding:
        """`flagged` are the objects on which its rule has findings."""
        message = f"{self.rule} has no finding on {self.object}, so this waiver does nothing."
        fix = "Remove it" + (f", or name an object such as {flagged[0]}." if flagged else ".")
        return Finding(UNUSED_WAIVER, Severity.WARNING, self.name, "", message, fix, self.location)


def annotated_waivers(subject: Subject) -> Iterator[Waiver]:
    annotation = subject.body["metadata"]["annotations"][WAIVERS_ANNOTATION]
    if isinstance(annotation.raw, str):
        name, location = str(subject), subject.locate(annotation.path)
        for line in filter(str.strip, annotation.raw.splitlines()):
            rule, _, reason = line.partition(":")
            yield Waiver(rule.strip(), name, reason.strip(), name, location)
