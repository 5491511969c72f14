"""Rewrites a chart so that Helm upgrades its CRDs and does not delete them.

Helm never upgrades a `crds/` folder, and deletes CRDs that are templates. Pulumi can manage
CRDs as resources, but then writes megabytes of schema into every checkpoint.
"""

import hashlib
import json
import re
from contextlib import suppress
from typing import Any

import yaml

from rayfleet.load.documents import parse_documents
from rayfleet.sources.cache import cache_folder
from rayfleet.sources.charts import ChartFiles

_CRD_FOLDER = re.compile(r"(charts/[^/]+/)*crds/.+\.(ya?ml|json)")
# Volcano's templates include their CRDs from crd/.
_CRD_FILE = re.compile(r"(?!.*templates/)(.+/)?crds?/.+\.(ya?ml|json)")
# Kueue's are templates themselves, so they can only be edited as text.
_CRD_TEMPLATE = re.compile(r"templates/crd/.+\.yaml")
_ANNOTATIONS = b"\n  annotations:\n"
_KIND = "CustomResourceDefinition"
_KEEP = {"helm.sh/resource-policy": "keep"}
# A release must fit a Secret of 1 MiB. It holds what a chart renders and also the chart's files,
# but not those of a subchart. Prometheus's 2.5 MB of CRDs come to 1.2 MB with their files.
_MAX_BYTES_STORED_TWICE = 1_800_000

# The files are included, not templated: descriptions may hold {{ }}.
_INCLUDE_DEFINITIONS = b"""{{- range $path, $_ := .Files.Glob "definitions/*" }}
---
{{ $.Files.Get $path }}
{{- end }}
"""


def with_compact_crds(files: ChartFiles, *, keep: bool) -> ChartFiles:
    """Rewrites CRDs as compact JSON, a quarter of the size: Helm rereads them in each step."""
    return {path: _rewritten(path, content, keep) for path, content in files.items()}


def _rewritten(path: str, content: bytes, keep: bool) -> bytes:
    if _CRD_FILE.fullmatch(path):
        return _compact(_documents(path, content), keep)
    if keep and _CRD_TEMPLATE.fullmatch(path):
        kept = "".join(f"    {key}: {value}\n" for key, value in _KEEP.items()).encode()
        return content.replace(_ANNOTATIONS, _ANNOTATIONS + kept, 1)
    return content


def _compact(documents: list[Any], keep: bool) -> bytes:
    for document in documents:
        if keep and isinstance(document, dict) and document.get("kind") == _KIND:
            metadata = document["metadata"]
            metadata["annotations"] = (metadata.get("annotations") or {}) | _KEEP
    lines = (json.dumps(d, separators=(",", ":"), ensure_ascii=False) for d in documents)
    return "\n---\n".join(lines).encode()


def _documents(path: str, content: bytes) -> list[Any]:
    """A file's YAML documents. Cached, since parsing megabytes would slow every preview."""
    cached = cache_folder() / "charts" / "parsed" / f"{hashlib.sha256(content).hexdigest()}.json"
    with suppress(OSError, ValueError):
        return list(json.loads(cached.read_bytes()))
    documents = [document.data for document in parse_documents(content.decode("utf-8-sig"), path)]
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        cached.write_text(json.dumps(documents))
    return documents


def split_crds(files: ChartFiles) -> tuple[ChartFiles, ChartFiles]:
    """Splits a chart in two: a chart of its CRDs (empty if it has none), and the rest."""
    rest = {path: content for path, content in files.items() if not _CRD_FOLDER.fullmatch(path)}
    crds = {
        "definitions/" + path.replace("/", "-"): content
        for path, content in files.items()
        # A checkout may keep other files there, such as a kustomization.
        if path not in rest and _KIND.encode() in content
    }
    if crds:
        chart = yaml.load(files["Chart.yaml"], yaml.BaseLoader)
        metadata = {
            "apiVersion": "v2",
            "name": f"{chart['name']}-crds",
            "version": chart["version"],
        }
        crds["Chart.yaml"] = json.dumps(metadata).encode()
        crds["templates/definitions.yaml"] = _INCLUDE_DEFINITIONS
    if sum(map(len, crds.values())) > _MAX_BYTES_STORED_TWICE:
        inner = {f"charts/definitions/{path}": content for path, content in crds.items()}
        name = json.dumps(metadata | {"name": "definitions"}).encode()
        crds = inner | {"charts/definitions/Chart.yaml": name, "Chart.yaml": crds["Chart.yaml"]}
    return crds, rest
