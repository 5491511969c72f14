"""Finds a Pulumi project's root folder, project file and stack files."""

from pathlib import Path

from rayfleet.load.documents import parse_documents
from rayfleet.load.text import read_file

PROJECT_FILES = ("Pulumi.yaml", "Pulumi.yml", "Pulumi.json")


def project_file(folder: Path) -> Path | None:
    candidates = (folder / name for name in PROJECT_FILES)
    return next((path for path in candidates if path.is_file()), None)


def project_root(start: Path) -> Path:
    """The folder of Pulumi.yaml, or `start` in a program that has none."""
    return next((f for f in (start, *start.parents) if project_file(f)), start)


def stack_file(root: Path, stack: str) -> Path | None:
    project = project_file(root)
    if project is None:
        return None
    settings = parse_documents(read_file(project), str(project))[0].data
    # Pulumi looks only for the ending that the project file has.
    path: Path = root / (settings.get("stackConfigDir") or "") / f"Pulumi.{stack}{project.suffix}"
    return path if path.is_file() else None
