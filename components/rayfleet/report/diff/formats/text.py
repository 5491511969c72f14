"""The comparison as text for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rayfleet.report.diff.compare import StackDiff
from rayfleet.report.diff.formats import summary
from rayfleet.report.diff.preview import Preview
from rayfleet.report.markdown import visible


def as_text(diff: StackDiff) -> str:
    sections = {
        "Impact": _impacts(diff),
        "Capacity and cost": _capacity(diff),
        "Findings": _findings(diff),
        "Live preview": _preview(diff.preview) if diff.preview else (),
        "Fields": (line for change in diff.changes for line in summary.change_lines(change)),
    }
    lines = [f"{diff.name}: {summary.verdict(diff)} ({diff.old} -> {diff.new})"]
    lines += filter(None, [summary.overview(diff)])
    for title, content in sections.items():
        if indented := [f"  {line}" for line in content]:
            lines += ["", title, *indented]
    return "\n".join(visible(line).rstrip() for line in lines)


def _impacts(diff: StackDiff) -> Iterator[str]:
    for one in diff.impacts:
        cluster = f" on {summary.where(one)}" * bool(one.clusters)
        yield f"{one.level!s:<10}  {one.subject}{cluster}: {one.effect.words}"
        if explanation := summary.explanation(one):
            yield f"{'':<10}  {explanation}"


def _capacity(diff: StackDiff) -> Iterator[str]:
    capacity = diff.capacity
    if capacity.pools:
        yield from _columns([summary.POOL_HEADERS, *summary.pool_rows(capacity)])
    yield from summary.quota_lines(capacity)
    if capacity.cost and capacity.cost_changes:
        yield from _columns([summary.COST_HEADERS, *summary.cost_rows(capacity.cost)])
        yield summary.cost_note(capacity.cost)


def _columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))


def _findings(diff: StackDiff) -> Iterator[str]:
    findings = diff.findings
    standing = [finding for finding in findings.errors if finding not in findings.new]
    groups = {"new": findings.new, "still": standing, "waived": findings.waived}
    for word, group in (groups | {"fixed": findings.fixed}).items():
        yield from (f"{word:<6}  {finding}" for finding in group)
    if any(groups.values()) or findings.fixed:
        yield from filter(None, [summary.standing_note(diff)])


def _preview(preview: Preview) -> Iterable[str]:
    yield summary.preview_summary(preview)
    yield from (f"error: {error}" for error in preview.errors)
    for one in preview.violations:
        level = "mandatory" if one.is_mandatory else "advisory"
        yield f"{level} [{one.pack}/{one.policy}] {one.resource}: {one.message}"
    yield from map(summary.step_line, preview.changes)
