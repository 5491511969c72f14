"""A chart's objects, as Helm renders them with its default values."""

import re
from pathlib import Path

from rayfleet import versions
from rayfleet.load.documents import Document
from rayfleet.load.manifests import ManifestFile, manifest_file
from rayfleet.load.repository.programs import rendered_by
from rayfleet.load.templates import parse_manifests

CHART_FILE = "Chart.yaml"

_SOURCE = re.compile(r"^---\n# Source: [^/\n]+/(.+)\n", re.MULTILINE)


def chart_objects(folder: Path) -> list[ManifestFile]:
    """Each object stands at its template, with no line. Raises InputError."""
    options = ["--skip-tests", f"--kube-version={versions.KUBERNETES.pinned}.0"]
    output = rendered_by(["helm", "template", "release", str(folder.absolute()), *options])
    _, *parts = _SOURCE.split(output)
    files = []
    for template, text in zip(parts[::2], parts[1::2], strict=True):
        name = str(folder / template)
        documents = [Document(one.data, name) for one in parse_manifests(text, name, [])]
        files.append(manifest_file(documents, text, is_patch=False))
    return files
