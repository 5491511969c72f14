"""Writes a chart to a folder for the provider, at a path that is the same on every machine."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from rayfleet.sources.charts import ChartFiles
from rayfleet.sources.download import ChartError

_FOLDER = Path(".rayfleet")


def stage_chart(name: str, files: ChartFiles, program_folder: Path) -> str:
    """Returns a relative path with a hash of the content, so a preview shows an edited chart."""
    digest = hashlib.sha256()
    for path, content in sorted(files.items()):
        digest.update(f"{path}\0{len(content)}\0".encode() + content)
    relative = _FOLDER / "charts" / f"{name}-{digest.hexdigest()[:16]}"
    target = program_folder / relative
    try:
        if not target.is_dir():
            _write(files, target)
            (program_folder / _FOLDER / ".gitignore").write_text("*\n")
    except OSError as error:
        raise ChartError(
            f"Cannot stage chart {name} in {target.parent}: {error.strerror}. Run Pulumi from a "
            "folder that can be written to."
        ) from None
    return f"./{relative.as_posix()}"


def _write(files: ChartFiles, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(dir=target.parent))
    try:
        for path, content in files.items():
            (partial / path).parent.mkdir(parents=True, exist_ok=True)
            (partial / path).write_bytes(content)
        partial.rename(target)
    except OSError:
        if not target.is_dir():  # Else a preview of another stack staged it first.
            raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
