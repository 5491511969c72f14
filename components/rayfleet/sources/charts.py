"""Reads a chart's files into memory, from a repository, a registry, an archive or a folder."""

import io
import os
import tarfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

import yaml

from rayfleet.sources.download import ChartError, chart_archive, verify
from rayfleet.spec.operator import ChartSourceSpec
from rayfleet.versions import PinnedChart

ChartFiles = dict[str, bytes]
"""File contents, by path inside the chart."""


def read_chart(pinned: PinnedChart, source: ChartSourceSpec, project_root: Path) -> ChartFiles:
    version = source.version or pinned.version
    # A packaged folder has other bytes than the published archive.
    own_checksum = pinned.sha256 if version == pinned.version and not source.path else None
    chart = replace(
        pinned,
        version=version,
        repository=source.repository or pinned.repository,
        sha256=source.sha256 or own_checksum,
    )
    path = project_root / Path(source.path).expanduser() if source.path else chart_archive(chart)
    try:
        files = _folder_files(path) if path.is_dir() else _archive_files(chart, path)
    except OSError as error:
        raise ChartError(
            f"Cannot read chart {chart.name}: {error.filename or path}: {error.strerror or error}. "
            "Set chart.path to a whole chart folder or .tgz file; in a checkout, its links must "
            "resolve."
        ) from None
    _check_identity(chart, files, path)
    return files


def _folder_files(folder: Path) -> ChartFiles:
    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            path = Path(parent, name)
            files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def _archive_files(chart: PinnedChart, path: Path) -> ChartFiles:
    content = path.read_bytes()
    verify(chart, content, chart.sha256)
    files = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            for member in archive:
                parts = PurePosixPath(member.name).parts[1:]
                if member.isfile() and parts and ".." not in parts:
                    stream = archive.extractfile(member)
                    files["/".join(parts)] = stream.read() if stream else b""
    except (tarfile.TarError, EOFError):
        raise ChartError(f"{path} is not a chart archive. Make one with `helm package`.") from None
    return files


def _check_identity(chart: PinnedChart, files: ChartFiles, path: Path) -> None:
    try:
        metadata = yaml.load(files["Chart.yaml"], yaml.BaseLoader)
        name, version = metadata["name"], metadata["version"]
    except (yaml.YAMLError, KeyError, TypeError):
        raise ChartError(
            f"{path} has no usable Chart.yaml. Set chart.path to the folder that holds it."
        ) from None
    if (name, version.lstrip("v")) != (chart.name, chart.version.lstrip("v")):
        raise ChartError(
            f"{path} holds {name} {version}, not {chart.name} {chart.version}. Point at that "
            "chart, or set chart.version if you mean this one."
        )
