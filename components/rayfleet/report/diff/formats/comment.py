"""The comparison as a pull request comment. Over its size limit it drops detail, not warnings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rayfleet.finding import Finding, Severity
from rayfleet.report.diff.compare import StackDiff
from rayfleet.report.diff.formats import summary
from rayfleet.report.diff.impact import Impact, Level
from rayfleet.report.diff.mermaid import flowchart
from rayfleet.report.diff.preview import Preview
from rayfleet.report.diff.wording import clipped, clipped_diff
from rayfleet.report.markdown import code, details, fenced, table, text, visible
from rayfleet.wording import counted

# GitHub takes 65,536 characters. The rest is for whoever posts it.
COMMENT_LIMIT = 65_000

_SIGNS = {Level.DATA_LOSS: "🛑", Level.DISRUPTIVE: "🔴", Level.CAUTION: "🟡", Level.SAFE: "🟢"}
_LONGEST_SENTENCE, _LONGEST_NAME, _LONGEST_LINE, _LINES_OF_AN_OBJECT = 1500, 150, 240, 60
_SAFE_ROWS_UNFOLDED = 6
_SHORTENED = "_Detail is left out to fit a comment. `rayfleet diff` in a terminal gives all of it._"
_FIELDS_FRAME = 400


def marker(name: str) -> str:
    return f"<!-- rayfleet-diff: {file_stem(name)} -->"


def file_stem(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]|(?<=-)-", "_", name)[:200]


@dataclass(frozen=True)
class _Detail:
    extras: bool = True
    """The flowchart, and the list of the preview's steps."""
    harmless: bool = True
    """Safe impacts, fixed and unchecked findings, and the table of pools."""
    names: int | None = None
    """If set, warnings lose their sentences, and each kind names at most so many objects."""


def as_markdown(diff: StackDiff, limit: int = COMMENT_LIMIT) -> str:
    """`limit` counts bytes, which are never fewer than characters."""
    for detail in _detail_levels(diff):
        blocks = [*filter(None, _blocks(diff, detail))]
        blocks += [_SHORTENED] * (detail != _Detail())
        if (room := limit - _size(blocks)) >= 0:
            break
    if detail == _Detail():
        blocks += _fields(diff, room)
    return marker(diff.name) + "\n" + "\n\n".join(blocks)


def _detail_levels(diff: StackDiff) -> Iterator[_Detail]:
    yield from (_Detail(), _Detail(False), _Detail(False, False))
    findings, preview = diff.findings, diff.preview
    names = len(diff.impacts) + len(findings.new) + len(findings.standing) + len(findings.waived)
    names += len(preview.violations) + len(preview.errors) if preview else 0
    while names:
        yield _Detail(False, False, names)
        names = names * 3 // 4
    yield _Detail(False, False, 0)


def _size(blocks: Iterable[str]) -> int:
    """With room for the marker, and for the note that fields are left out."""
    return _FIELDS_FRAME + sum(len(block.encode()) + 2 for block in blocks)


def _blocks(diff: StackDiff, detail: _Detail) -> Iterator[str]:
    verdict = summary.verdict(diff)
    sign = "❌" if diff.has_errors else _SIGNS[diff.level]
    yield f"### {sign} Stack {_name(diff.name)}: {verdict}"
    yield text(summary.overview(diff))
    yield from _impacts(diff.impacts, detail)
    yield from _capacity(diff, detail)
    yield from _findings(diff, detail)
    if diff.preview:
        yield from _preview(diff.preview, detail)
    if detail.extras and diff.changes and diff.impacts:
        yield fenced(flowchart(diff.impacts, diff.links), "mermaid")


def _name(name: str) -> str:
    return code(clipped(name, _LONGEST_NAME))


def _sentence(sentence: str) -> str:
    return text(clipped(sentence, _LONGEST_SENTENCE))


def _impacts(impacts: Sequence[Impact], detail: _Detail) -> Iterator[str]:
    grave = [one for one in impacts if one.level > Level.SAFE]
    safe = [one for one in impacts if one.level is Level.SAFE]
    if detail.names is not None:
        kinds = (
            (f"{_SIGNS[one.level]} **{one.effect.words}**", f"{one.subject} {summary.where(one)}")
            for one in grave
        )
        yield _by_kind(kinds, detail.names)
    elif detail.harmless and len(safe) <= _SAFE_ROWS_UNFOLDED:
        yield _impact_table(impacts)
        return
    else:
        yield _impact_table(grave)
    if safe:
        title = counted(len(safe), "safe change")
        yield details(title, _impact_table(safe)) if detail.harmless else f"And {title}."


def _impact_table(impacts: Sequence[Impact]) -> str:
    rows = [
        (
            _SIGNS[one.level],
            text(summary.where(one)),
            _name(one.subject),
            f"**{one.effect.words}**. {_sentence(summary.explanation(one))}".rstrip(),
        )
        for one in impacts
    ]
    return table(("", "Cluster", "What", "Impact"), rows) if rows else ""


def _by_kind(named: Iterable[tuple[str, str]], most: int) -> str:
    """One line for each kind, which is Markdown, with its count and the first names."""
    kinds = defaultdict(list)
    for kind, name in named:
        kinds[kind].append(name)
    lines = []
    for kind, names in kinds.items():
        shown = [*map(_name, names[:most]), *["..."] * (0 < most < len(names))]
        lines.append(f"- {kind} ({len(names):,}){': ' * bool(shown)}{', '.join(shown)}")
    return "\n".join(lines)


def _capacity(diff: StackDiff, detail: _Detail) -> Iterator[str]:
    capacity = diff.capacity
    if not capacity:
        return
    yield "#### Capacity and cost"
    if capacity.pools and detail.harmless:
        yield _plain_table(summary.POOL_HEADERS, summary.pool_rows(capacity), range(0))
    if detail.names is None:
        yield "\n".join(f"- {text(line)}" for line in summary.quota_lines(capacity))
    if capacity.cost and capacity.cost_changes:
        yield _plain_table(summary.COST_HEADERS, summary.cost_rows(capacity.cost), range(1, 4))
        yield f"<sub>{_sentence(summary.cost_note(capacity.cost))}</sub>"


def _plain_table(headers: Sequence[str], rows: Iterable[Sequence[str]], right: range) -> str:
    return table(headers, ([text(cell) for cell in row] for row in rows), right)


def _findings(diff: StackDiff, detail: _Detail) -> Iterator[str]:
    findings = diff.findings
    standing = [f for f in findings.standing if f.severity is Severity.ERROR]
    unchecked = [f for f in findings.new if f.severity is Severity.UNCHECKED]
    grave = [
        *((f"New {f.severity}", f) for f in findings.new if f.severity is not Severity.UNCHECKED),
        *(("Standing error", f) for f in standing),
        *((f"Waived {f.severity}", f) for f in findings.waived),
    ]
    if not (grave or unchecked or findings.fixed):
        return
    yield "#### Findings"
    if detail.names is None:
        yield "\n".join(_finding(word, finding) for word, finding in grave)
    else:
        yield _by_kind(((f"**{w}** {_name(f.rule)}", f.object) for w, f in grave), detail.names)
    for word, group in (("Fixed", findings.fixed), ("Unchecked", unchecked)):
        title = f"{word}: {counted(len(group), 'finding')}"
        if group and detail.harmless:
            yield details(title, "\n".join(_finding(word, finding) for finding in group))
        elif group:
            yield f"{title}."
    yield summary.standing_note(diff)


def _finding(word: str, finding: Finding) -> str:
    subject = " ".join(filter(None, (finding.object, finding.path)))
    has_line = word != "Fixed" and finding.location and finding.location.line
    line = f" (line {finding.location.line})" if has_line and finding.location else ""
    advice = finding.message if word == "Fixed" else f"{finding.message} {finding.fix}"
    return f"- **{word}** {_name(finding.rule)} {_name(subject)}{line}: {_sentence(advice)}"


def _preview(preview: Preview, detail: _Detail) -> Iterator[str]:
    yield "#### Live preview"
    yield summary.preview_summary(preview)
    found = [("**Error**", "", error) for error in preview.errors]
    for one in sorted(preview.violations, key=lambda one: not one.is_mandatory):
        word = "Mandatory" if one.is_mandatory else "Advisory"
        policy = one.pack if detail.names == 0 else f"{one.pack}/{one.policy}"
        found.append((f"**{word}** {_name(policy)}", one.resource, one.message))
    if detail.names is None:
        yield "\n".join(
            f"- {kind}{f' {_name(name)}' * bool(name)}: {_sentence(message)}"
            for kind, name, message in found
        )
    else:
        yield _by_kind(((kind, name or message) for kind, name, message in found), detail.names)
    if detail.extras and preview.changes:
        lines = (clipped(visible(summary.step_line(s)), _LONGEST_LINE) for s in preview.changes)
        yield details("Pulumi's steps", fenced("\n".join(lines), "text"))


def _fields(diff: StackDiff, room: int) -> list[str]:
    """Edits come before what is only created or deleted, and as many as there is room for."""
    lines: list[str] = []
    left_out = 0
    # A run of backticks in a value lengthens both fences.
    room -= 2 * _LONGEST_LINE
    for change in sorted(diff.changes, key=lambda change: not change.fields):
        own = clipped_diff(map(visible, summary.change_lines(change)), _LONGEST_LINE)
        if (surplus := len(own) - _LINES_OF_AN_OBJECT) > 0:
            own = [*own[:_LINES_OF_AN_OBJECT], f"  ... and {counted(surplus, 'more line')}"]
        size = sum(len(line.encode()) + 1 for line in own)
        if size > room:
            left_out += 1
        else:
            lines, room = lines + own, room - size
    if not lines:
        return [_SHORTENED] * bool(left_out)
    lines += [f"  ... and {counted(left_out, 'more object')}"] * bool(left_out)
    title = f"Fields of {counted(len(diff.changes), 'object')}"
    return [details(title, fenced("\n".join(lines), "diff"))]
