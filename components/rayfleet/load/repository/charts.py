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
# What `key: {{ .Values.x }}` leaves where the value is empty: a space, and nothing nested below.
# Helm trims that space at the end of a document.
_LEFT_EMPTY = re.compile(
    r"^( *)(\w+):(?: +$(?!\s*^(?!---)\1[ -])|(?=\s*(?:^---|\Z)))", re.MULTILINE
)


def chart_objects(folder: Path) -> list[ManifestFile]:
    """Each object stands at its template, with no line. A value that the defaults leave empty is
    not known. Raises InputError."""
    options = ["--skip-tests", f"--kube-version={versions.KUBERNETES.pinned}.0"]
    output = rendered_by(["helm", "template", "release", str(folder.absolute()), *options])
    _, *parts = _SOURCE.split(_LEFT_EMPTY.sub(r"\1\2: ${value}", output))
    files = []
    for template, text in zip(parts[::2], parts[1::2], strict=True):
        name = str(folder / template)
        documents = [Document(one.data, name) for one in parse_manifests(text, name, [])]
        files.append(manifest_file(documents, text, is_patch=False))
    return files
