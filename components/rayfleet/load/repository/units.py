"""Sorts the manifests of folders into units: those that are deployed together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from os import cpu_count
from pathlib import Path

from rayfleet.errors import InputError, Location
from rayfleet.finding import NOT_RENDERED, Finding, Severity
from rayfleet.load.documents import Document
from rayfleet.load.folders import files_in
from rayfleet.load.inputs import Inputs, unreadable
from rayfleet.load.manifests import ManifestFile
from rayfleet.load.repository import kustomize
from rayfleet.load.repository.charts import CHART_FILE, chart_objects
from rayfleet.load.repository.kustomize import Kustomization, normal
from rayfleet.spec.teams.defaults import raw_list, raw_map

_MARKERS = (CHART_FILE.lower(), *(name.lower() for name in kustomize.KUSTOMIZATIONS))
_NAMED_AS_PATCH = re.compile(r"(^|[-_.])patch(es)?[-_.]", re.IGNORECASE)


@dataclass(frozen=True)
class Unit:
    files: Sequence[ManifestFile]
    beside: Sequence[ManifestFile] = ()
    """Deployed with them, and judged in another unit."""


@dataclass
class Repository:
    units: list[Unit] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """On what could not be read or rendered."""


def read_repository(
    inputs: Inputs, folders: Sequence[Path], exclude: Sequence[str], *, together: bool
) -> Repository:
    """`inputs` are the files of `folders`. With `together`, all objects are of one cluster."""
    markers = sorted({normal(p) for f in folders for p in files_in(f, exclude, _MARKERS)})
    charts = [path.parent for path in markers if path.name == CHART_FILE]
    files = {normal(Path(file.name)): file for file in inputs.manifests}
    repository = Repository(findings=list(inputs.findings))
    layered = _kustomizations(markers, repository)
    claimed = {
        path
        for layers in layered
        for layer in layers
        for path in (*layer.parts(), *layer.patches(), *layer.settings())
    }
    tops = [ls for ls in layered if normal(ls[-1].file.parent) not in claimed]
    # A subchart is rendered with its parent.
    roots = [c for c in charts if not (c.parent.name == "charts" and c.parent.parent in charts)]
    with ThreadPoolExecutor(cpu_count()) as pool:
        rendering = [pool.submit(_kustomized, layers, files) for layers in tops]
        rendering += (pool.submit(_templated, chart) for chart in roots)
    for made, findings in (future.result() for future in rendering):
        repository.units.append(Unit(made))
        repository.findings += findings
    loose = {path: _as_meant(path, file) for path, file in files.items() if path not in claimed}
    if together:
        everything = [*loose.values(), *(file for unit in repository.units for file in unit.files)]
        return replace(repository, units=[Unit(everything)])
    by_folder: dict[Path | None, list[ManifestFile]] = defaultdict(list)
    named = set(map(normal, folders))
    for path, file in loose.items():
        by_folder[None if path.parent in named else path.parent].append(file)
    repository.units += (unit for group in by_folder.values() for unit in _units_of_folder(group))
    return repository


def _kustomizations(markers: list[Path], repository: Repository) -> list[list[Kustomization]]:
    layered = []
    for path in (path for path in markers if path.name in kustomize.KUSTOMIZATIONS):
        try:
            top = Kustomization.read(path)
            # Flux has a kind of the same name.
            if "spec" not in top.body:
                layered.append(kustomize.layers_of(top))
        except InputError as error:
            repository.findings.append(unreadable(str(path), error))
    return layered


def _kustomized(
    layers: list[Kustomization], files: dict[Path, ManifestFile]
) -> tuple[list[ManifestFile], list[Finding]]:
    top = layers[-1]
    if top.is_component:
        return kustomize.as_written(layers, files), []
    try:
        return [kustomize.built(layers, files)], []
    except InputError as error:
        message = f"The kustomization was not built, so its files are judged as written. {error}"
        fix = "Give `rayfleet check -` the output of `kustomize build`."
        return kustomize.as_written(layers, files), [_not_rendered(top.file, message, fix)]


def _templated(chart: Path) -> tuple[list[ManifestFile], list[Finding]]:
    try:
        return chart_objects(chart), []
    except InputError as error:
        message = f"The chart's templates were not rendered. {error}"
        fix = "Give `rayfleet check -` the output of `helm template` with your values."
        return [], [_not_rendered(chart / CHART_FILE, message, fix)]


def _not_rendered(file: Path, message: str, fix: str) -> Finding:
    where = Location(str(file), None)
    return Finding(NOT_RENDERED, Severity.UNCHECKED, file.name, "", message, fix, where)


def _as_meant(path: Path, file: ManifestFile) -> ManifestFile:
    """Marks a file that is for `kubectl patch`, or from which Spark or the like makes its pods."""
    is_part = _NAMED_AS_PATCH.search(path.name) or all(map(_is_pod_template, file.objects))
    is_part = is_part or any("$patch" in one.data for one in file.objects)
    return replace(file, is_patch=True) if is_part and file.objects else file


def _is_pod_template(document: Document) -> bool:
    containers = raw_list(raw_map(document.data.get("spec")).get("containers"))
    has_image = any("image" in raw_map(container) for container in containers)
    return document.data.get("kind") == "Pod" and not has_image


def _units_of_folder(files: list[ManifestFile]) -> Iterator[Unit]:
    """Files that define the same object are alternatives. Each is judged beside the other files."""
    identities = [set(map(_identity, file.objects)) for file in files]
    counts = Counter(identity for own in identities for identity in own)
    is_shared = [all(counts[identity] == 1 for identity in own) for own in identities]
    common = [file for file, shared in zip(files, is_shared, strict=True) if shared]
    yield Unit(common)
    yield from (Unit([f], common) for f, shared in zip(files, is_shared, strict=True) if not shared)


def _identity(document: Document) -> str:
    metadata = raw_map(document.data.get("metadata"))
    return f"{document.data.get('kind')}/{metadata.get('namespace')}/{metadata.get('name')}"
