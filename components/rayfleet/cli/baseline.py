"""The file of findings that a repository already has, which `rayfleet check` then leaves out."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rayfleet.errors import InputError
from rayfleet.finding import SPEC_RULE, Finding, Severity
from rayfleet.load.documents import parse_documents
from rayfleet.load.text import read_file
from rayfleet.spec.teams.defaults import raw_map

# With no line and no message, so that an edit elsewhere in the file does not make a finding new.
_KEYS = ("file", "object", "path", "rule", "severity")


def write_baseline(path: Path, findings: Sequence[Finding]) -> None:
    kept = (f for f in findings if f.severity is not Severity.UNCHECKED and f.rule != SPEC_RULE)
    keys = sorted(_key(finding, path) for finding in kept)
    lines = ",\n".join(json.dumps(dict(zip(_KEYS, key, strict=True))) for key in keys)
    path.write_text(f'{{"baseline": [\n{lines}\n]}}\n', encoding="utf-8")


def new_findings(path: Path, findings: Sequence[Finding]) -> list[Finding]:
    documents = parse_documents(read_file(path), str(path))
    entries = raw_map(documents[0].data).get("baseline") if documents else None
    if not isinstance(entries, list):
        raise InputError(f"{path}: not a baseline. Write one with --write-baseline.")
    known = Counter(tuple(str(raw_map(entry).get(key)) for key in _KEYS) for entry in entries)
    new = []
    for finding in findings:
        known[key := _key(finding, path)] -= 1
        if known[key] < 0:
            new.append(finding)
    return new


def _key(finding: Finding, baseline: Path) -> tuple[str, ...]:
    where = finding.location
    file = Path(os.path.relpath(where.file, baseline.parent)).as_posix() if where else ""
    return file, finding.object, finding.path, finding.rule, str(finding.severity)
