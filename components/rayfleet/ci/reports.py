"""The reports in a preview run's artifacts. The pull request's code wrote them: trust none."""

import re
from dataclasses import dataclass
from pathlib import Path

MAX_STACKS = 20
MARKER = re.compile(r"<!-- rayfleet-diff: ([\w.-]{1,100}) -->", re.ASCII)

# GitHub takes 65,536, and the comment adds lines of its own.
_MAX_BYTES = 65_000
_STACK_FILE = re.compile(r"([\w.-]{1,100})\.md", re.ASCII)


@dataclass(frozen=True)
class Report:
    text: str | None
    """The report without its marker. None when it is too long for a comment."""
    is_live: bool


def read_reports(folder: Path) -> dict[str, Report]:
    """The reports by stack. A live preview's report replaces the one made from files alone."""
    reports = {}
    for kind in ("files", "live"):
        for path in sorted((folder / kind).glob("*.md")):
            if (name := _STACK_FILE.fullmatch(path.name)) and _is_inside(path, folder):
                reports[name[1]] = Report(_text(path), kind == "live")
    return reports


def compared_pull_request(folder: Path) -> int | None:
    """The pull request's number, which the run writes after it has compared every stack file."""
    path = folder / "compared"
    text = (_text(path) or "").strip() if _is_inside(path, folder) else ""
    return int(text) if re.fullmatch(r"[0-9]{1,10}", text) else None


def _is_inside(path: Path, folder: Path) -> bool:
    return path.is_file() and path.resolve().is_relative_to(folder.resolve())


def _text(path: Path) -> str | None:
    if path.stat().st_size > _MAX_BYTES:
        return None
    text = path.read_text("utf-8-sig", "replace").replace("\0", "")
    marker = MARKER.match(text)
    text = text[marker.end() if marker else 0 :].strip("\n")
    return text if len(text.encode()) <= _MAX_BYTES else None
