"""The comparison of a stack's two sides. Secrets are masked in its result."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from typing import Any

from rayfleet.finding import Finding, Severity
from rayfleet.report.diff.capacity import CapacityChanges, compare_capacity
from rayfleet.report.diff.changes import Change, Operation, inventory
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.findings import FindingChanges, compare_findings
from rayfleet.report.diff.impact import Effect, Impact, Level, impact, most_severe_first
from rayfleet.report.diff.impacts.context import DiffContext
from rayfleet.report.diff.impacts.dispatch import impacts_of
from rayfleet.report.diff.impacts.pod_defaults import chosen_pod_defaults
from rayfleet.report.diff.impacts.removals import removed_teams
from rayfleet.report.diff.impacts.settings import changed_settings
from rayfleet.report.diff.masks import Masks
from rayfleet.report.diff.mermaid import Link, links_between
from rayfleet.report.diff.ownership import ownership_impacts, with_bystanders
from rayfleet.report.diff.preview import Preview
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
    cluster: str
    object: str
    operation: Operation
    fields: Sequence[ShownField]


@dataclass(frozen=True)
class StackDiff:
    name: str
    old: str
    new: str
    """The file or revision that each side was read from."""
    status: str
    impacts: Sequence[Impact] = ()
    links: Sequence[Link] = ()
    capacity: CapacityChanges = field(default_factory=CapacityChanges)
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


def compare(
    name: str, old: Side, new: Side, preview: Preview | None = None, known: Sequence[Impact] = ()
) -> StackDiff:
    """`known` are impacts that the caller has found on the live cluster."""
    masks = Masks([old.config, new.config])
    diff = StackDiff(name, old.label, new.label, "invalid")
    if old.is_invalid or new.is_invalid:
        side = "new" if new.is_invalid else "old"
        is_wrong = any(one.severity is Severity.ERROR for one in (*old.findings, *new.findings))
        state = "is invalid" if is_wrong else "needs its ESC environment"
        why = f"The {side} stack file {state}, so nothing can be compared."
        impacts, context = [impact(Effect.UNKNOWN, f"stack {name}", "", why)], None
        diff = replace(diff, status="invalid" if new.is_invalid else "repaired")
    else:
        bundles = with_bystanders(old.bundle, new.bundle)
        found = inventory(*bundles, old.ciphertexts, new.ciphertexts)
        context = DiffContext(found, old, new)
        impacts = [
            *known,
            *ownership_impacts(old.bundle, new.bundle),
            *impacts_of(context),
            *removed_teams(context),
            *changed_settings(context),
            *chosen_pod_defaults(context),
        ]
        is_shared = old.is_team_stack or new.is_team_stack
        capacity = CapacityChanges() if is_shared else compare_capacity(old, new)
        diff = replace(
            diff,
            status=_status(old, new, bool(impacts or found.changes or capacity)),
            links=list(links_between(context)),
            capacity=capacity,
            changes=[_shown(change, masks) for change in found.changes],
        )
    if preview:
        impacts += _only_live(DiffContext(preview.inventory(), old, new), context, impacts)
    return replace(
        diff,
        impacts=most_severe_first(replace(one, detail=masks.text(one.detail)) for one in impacts),
        findings=_masked_findings(compare_findings(old, new), masks),
        preview=preview and _masked_preview(preview, masks),
    )


def _status(old: Side, new: Side, differs: bool) -> str:
    if old.spec and new.spec:
        return "changed" if differs else "unchanged"
    return "new" if new.spec else "deleted"


def _only_live(
    live: DiffContext, files: DiffContext | None, known: Sequence[Impact]
) -> list[Impact]:
    """Impacts that only the preview shows: drift, an undeployed edit, or a rayfleet upgrade."""
    said = {
        (i.effect, i.subject, cluster) for i in known for cluster in (*i.clusters, CONTROL_PLANE)
    }
    explained = {change.item.key for change in files.inventory.changes} if files else set()
    return [
        replace(one, live=True)
        for one in impacts_of(live, explained)
        if one.level > Level.SAFE and (one.effect, one.subject, *one.clusters) not in said
    ]


def _shown(change: Change, masks: Masks) -> ShownChange:
    item = change.item
    fields: Iterable[FieldChange] = [
        f for f in change.fields if not f.is_revision_hash
    ] or change.fields
    shown = [
        ShownField(masks.text(str(f)), *(masks.value(item.kind, f.path, v) for v in (f.old, f.new)))
        for f in fields
    ]
    return ShownChange(item.cluster, str(item), change.operation, shown)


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
