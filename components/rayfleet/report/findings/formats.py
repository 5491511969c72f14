"""The output formats of `rayfleet check`."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rayfleet.finding import NOT_RENDERED, Finding, Severity
from rayfleet.report.findings.outcome import Outcome, sentence
from rayfleet.report.findings.sarif import as_sarif

_UNCHECKED_SHOWN = 3
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_GITHUB_COMMANDS = {
    Severity.ERROR: "error",
    Severity.WARNING: "warning",
    Severity.UNCHECKED: "notice",
}
_GITHUB_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_GITHUB_PROPERTY = _GITHUB_DATA | str.maketrans({":": "%3A", ",": "%2C"})


def one_line(text: str) -> str:
    """Escapes control characters, so that a name cannot start a line or control a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def as_text(outcome: Outcome) -> str:
    lines = _by_rule(outcome.shown) if outcome.is_grouped else map(str, outcome.shown)
    return "\n".join([*map(one_line, lines), outcome.summary()])


def _by_rule(findings: Sequence[Finding]) -> Iterator[str]:
    """Errors first, and within a severity the rule with the most findings. Then the counts."""
    groups: dict[tuple[Severity, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.severity, finding.rule].append(finding)
    order = sorted(groups, key=lambda key: (list(Severity).index(key[0]), -len(groups[key]), key))
    for severity, rule in order:
        group = groups[severity, rule]
        is_cut = severity is Severity.UNCHECKED and rule != NOT_RENDERED
        shown = group[:_UNCHECKED_SHOWN] if is_cut else group
        yield from map(str, shown)
        if more := len(group) - len(shown):
            yield f"... and {more} more, which --format json lists."
        yield ""
    yield from (f"{len(groups[key]):5}  {key[0]:9}  {key[1]}" for key in order)


def as_json(outcome: Outcome) -> str:
    return json.dumps(
        {
            "findings": [_fields(finding) for finding in outcome.shown],
            "waived": [_fields(f) | {"reason": w.reason} for f, w in outcome.waived.items()],
        },
        indent=2,
    )


def _fields(finding: Finding) -> dict[str, Any]:
    keys = ("rule", "severity", "object", "path", "message", "fix")
    location = finding.location
    return {key: getattr(finding, key) for key in keys} | {
        "file": location and location.file,
        "line": location and location.line,
    }


def as_github(outcome: Outcome) -> str:
    return "\n".join([*map(_annotation, outcome.shown), outcome.summary()])


def _annotation(finding: Finding) -> str:
    fields = _fields(finding)
    properties = {"file": fields["file"], "line": fields["line"], "title": finding.rule}
    listed = ",".join(
        f"{key}={str(value).translate(_GITHUB_PROPERTY)}"
        for key, value in properties.items()
        if value
    )
    message = sentence(finding).translate(_GITHUB_DATA)
    return one_line(f"::{_GITHUB_COMMANDS[finding.severity]} {listed}::{message}")


FORMATS: dict[str, Callable[[Outcome], str]] = {
    "text": as_text,
    "json": as_json,
    "sarif": as_sarif,
    "github": as_github,
}
