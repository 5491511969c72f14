"""Compares two sides of a stack. What it returns holds no secret."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from typing import Any

from rayfleet.finding import Finding, Severity
from rayfleet.report.diff.changes import Change, Operation, inventory
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.findings import FindingChanges, compare_findings
from rayfleet.report.diff.impact import Effect, Impact, Level, gravest_first, impact
from rayfleet.report.diff.judges.departures import departed_teams
from rayfleet.report.diff.judges.settings import changed_settings
from rayfleet.report.diff.judges.situation import Situation
from rayfleet.report.diff.judges.verdict import judged
from rayfleet.report.diff.masks import Masks
from rayfleet.report.diff.picture import Link, links_between
from rayfleet.report.diff.preview import Preview
from rayfleet.report.diff.resources import ResourceChanges, compare_resources
from rayfleet.report.diff.side import Side
from rayfleet.spec.karmada.section import CONTROL_PLANE


@dataclass(frozen=True)
class ShownField:
    path: str
    old: Any
    new: Any

    def lines(self) -> Iterator[str]:
        """As in a unified diff."""
        old, new = self.old, self.new
        if any(isinstance(side, str) and "\n" in side for side in (old, new)) and old != new:
            yield f"  {self.path}:"
            before, after = (str(side or "").splitlines() for side in (old, new))
            lines = list(unified_diff(before, after, n=1, lineterm=""))[2:]
            yield from (f"{line[0]}   {line[1:]}" for line in lines if line[0] != "@")
            return
        for sign, side in (("-", old), ("+", new)):
            if side is not None:
                yield f"{sign} {self.path}: {json.dumps(side, ensure_ascii=False)}"


@dataclass(frozen=True)
class ShownChange:
    place: str
    object: str
    operation: Operation
    fields: Sequence[ShownField]


@dataclass(frozen=True)
class StackDiff:
    name: str
    old: str
    new: str
    """What each side was read from."""
    status: str
    impacts: Sequence[Impact] = ()
    links: Sequence[Link] = ()
    resources: ResourceChanges = field(default_factory=ResourceChanges)
    findings: FindingChanges = field(default_factory=FindingChanges)
    changes: Sequence[ShownChange] = ()
    preview: Preview | None = None

    @property
    def level(self) -> Level:
        warns = self.findings.waived or any(
            finding.severity is not Severity.UNCHECKED for finding in self.findings.new
        )
        least = Level.CAUTION if warns else Level.SAFE
        return max([least, *(one.level for one in self.impacts)])

    @property
    def is_empty(self) -> bool:
        findings = self.findings
        news = (self.impacts, findings.new, findings.fixed, findings.waived)
        is_planned = self.preview and self.preview.changes
        return self.status == "unchanged" and not any(news) and not is_planned

    @property
    def has_errors(self) -> bool:
        return bool(
            self.findings.errors
            or any(one.effect is Effect.REFUSED for one in self.impacts)
            or (self.preview and self.preview.failed)
        )


def compare(name: str, old: Side, new: Side, preview: Preview | None = None) -> StackDiff:
    masks = Masks([old.config, new.config])
    diff = StackDiff(name, old.label, new.label, "invalid")
    if old.is_invalid or new.is_invalid:
        side = "new" if new.is_invalid else "old"
        why = f"The {side} stack file is invalid, so nothing can be compared."
        impacts, situation = [impact(Effect.UNKNOWN, f"stack {name}", "", why)], None
        diff = replace(diff, status="invalid" if new.is_invalid else "repaired")
    else:
        found = inventory(old.bundle, new.bundle, old.ciphertexts, new.ciphertexts)
        situation = Situation(found, old, new)
        impacts = [*judged(situation), *departed_teams(situation), *changed_settings(situation)]
        is_shared = old.is_a_teams or new.is_a_teams
        resources = ResourceChanges() if is_shared else compare_resources(old, new)
        diff = replace(
            diff,
            status=_status(old, new, bool(impacts or found.changes or resources)),
            links=list(links_between(situation)),
            resources=resources,
            changes=[_shown(change, masks) for change in found.changes],
        )
    if preview:
        impacts += _only_live(Situation(preview.inventory(), old, new), situation, impacts)
    return replace(
        diff,
        impacts=gravest_first(replace(one, detail=masks.text(one.detail)) for one in impacts),
        findings=_masked_findings(compare_findings(old, new), masks),
        preview=preview and _masked_preview(preview, masks),
    )


def _status(old: Side, new: Side, differs: bool) -> str:
    if old.spec and new.spec:
        return "changed" if differs else "unchanged"
    return "new" if new.spec else "deleted"


def _only_live(live: Situation, files: Situation | None, known: Sequence[Impact]) -> list[Impact]:
    """What drift, an edit that was never deployed, or another version of rayfleet adds."""
    said = {(i.effect, i.subject, place) for i in known for place in (*i.places, CONTROL_PLANE)}
    explained = {change.item.key for change in files.inventory.changes} if files else set()
    return [
        replace(one, live=True)
        for one in judged(live, explained)
        if one.level > Level.SAFE and (one.effect, one.subject, *one.places) not in said
    ]


def _shown(change: Change, masks: Masks) -> ShownChange:
    item = change.item
    fields: Iterable[FieldChange] = [f for f in change.fields if not f.is_mark] or change.fields
    shown = [
        ShownField(masks.text(str(f)), *(masks.value(item.kind, f.path, v) for v in (f.old, f.new)))
        for f in fields
    ]
    return ShownChange(item.place, str(item), change.operation, shown)


def _masked_findings(changes: FindingChanges, masks: Masks) -> FindingChanges:
    def masked(findings: Sequence[Finding]) -> list[Finding]:
        return [
            replace(
                f, path=masks.text(f.path), message=masks.text(f.message), fix=masks.text(f.fix)
            )
            for f in findings
        ]

    groups = (changes.new, changes.fixed, changes.waived, changes.standing)
    return FindingChanges(*map(masked, groups))


def _masked_preview(preview: Preview, masks: Masks) -> Preview:
    return Preview(
        [replace(step, old=None, new=None) for step in preview.steps],
        [replace(one, message=masks.text(one.message)) for one in preview.violations],
        [masks.text(error) for error in preview.errors],
    )
