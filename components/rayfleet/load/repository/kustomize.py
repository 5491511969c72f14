"""Kustomizations: the files that each names, and its objects with their places in those files."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

from rayfleet.errors import InputError
from rayfleet.load.documents import Document, location_of, parse_documents
from rayfleet.load.manifests import ManifestFile, manifest_file, objects_in
from rayfleet.load.overlay import overlaid, placed
from rayfleet.load.repository.programs import rendered_by
from rayfleet.load.templates import parse_manifests
from rayfleet.load.text import read_file
from rayfleet.spec.teams.defaults import raw_list, raw_map

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_PARTS = ("resources", "bases", "components")
_PATCHES = ("patches", "patchesStrategicMerge", "patchesJson6902")
_SETTINGS = ("configurations", "crds", "generators", "transformers", "validators", "replacements")


@dataclass(frozen=True)
class Kustomization:
    file: Path
    body: dict[str, Any]

    @classmethod
    def read(cls, file: Path) -> "Kustomization":
        """Kustomize takes a duplicate key. Raises InputError."""
        documents = parse_documents(read_file(file), str(file), duplicates=[])
        return cls(file, raw_map(documents[0].data) if documents else {})

    @property
    def is_component(self) -> bool:
        return self.body.get("kind") == "Component"

    def parts(self) -> list[Path]:
        return self._paths(_PARTS)

    def patches(self) -> list[Path]:
        return self._paths(_PATCHES)

    def settings(self) -> list[Path]:
        """Files that configure Kustomize, and are never applied."""
        return self._paths(_SETTINGS)

    def patched_kinds(self) -> set[Any]:
        """Those that a patch with a target changes. None stands for any kind."""
        entries = [raw_map(one) for key in _PATCHES for one in raw_list(self.body.get(key))]
        return {raw_map(one["target"]).get("kind") for one in entries if "target" in one}

    def remote(self) -> list[str]:
        names = self._names((*_PARTS, *_PATCHES, *_SETTINGS))
        return [name for name in names if "://" in name or name.startswith(("git@", "github.com"))]

    def _paths(self, keys: tuple[str, ...]) -> list[Path]:
        return [normal(self.file.parent / name) for name in self._names(keys)]

    def _names(self, keys: tuple[str, ...]) -> list[str]:
        items = (item for key in keys for item in raw_list(self.body.get(key)))
        names = (raw_map(item).get("path") or item for item in items)
        return [name for name in names if isinstance(name, str) and name.isprintable()]


def normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def kustomization_file(folder: Path) -> Path | None:
    files = (folder / name for name in KUSTOMIZATIONS)
    return next((file for file in files if os.path.isfile(file)), None)  # noqa: PTH113


def layers_of(top: Kustomization) -> list[Kustomization]:
    """It and all that it builds on, each after its own bases. Raises InputError."""
    seen, layers = {top.file.resolve()}, []

    def visit(layer: Kustomization) -> None:
        for file in filter(None, map(kustomization_file, layer.parts())):
            if file.resolve() not in seen:
                seen.add(file.resolve())
                visit(Kustomization.read(file))
        layers.append(layer)

    visit(top)
    return layers


def built(layers: list[Kustomization], files: Mapping[Path, ManifestFile]) -> ManifestFile:
    """What Kustomize makes of the last layer. Raises InputError."""
    if remote := [name for layer in layers for name in layer.remote()]:
        # Without what may be a credential.
        raise InputError(f"It needs {remote[0].rpartition('@')[2].partition('?')[0]}.")
    folder, anywhere = (
        str(layers[-1].file.parent.absolute()),
        "--load-restrictor=LoadRestrictionsNone",
    )
    text = rendered_by(
        ["kustomize", "build", folder, anywhere], ["kubectl", "kustomize", folder, anywhere]
    )
    sources: dict[Any, list[Document]] = {}
    for file in _files_of(layers, files):
        for one in file.objects:
            sources.setdefault(str(one.data.get("kind")), []).append(one)
    name = str(layers[-1].file)
    documents = [
        _located(one.data, sources.get(str(one.data.get("kind")), []), name)
        for one in objects_in(parse_manifests(text, name, []))
    ]
    return manifest_file(documents, text, is_patch=False)


def as_written(
    layers: list[Kustomization], files: Mapping[Path, ManifestFile]
) -> list[ManifestFile]:
    """For want of Kustomize: the files, in the last namespace given. An object that a patch changes
    is as incomplete as the patch."""
    namespace = next(filter(None, (one.body.get("namespace") for one in reversed(layers))), None)
    found = list(_files_of(layers, files))
    patched = {_identity(one) for file in found if file.is_patch for one in file.objects}
    kinds = set().union(*(layer.patched_kinds() for layer in layers))
    return [
        replace(
            file,
            objects=[_in_namespace(one, namespace)],
            is_patch=_identity(one) in patched or bool(kinds & {None, _identity(one)[0]}),
        )
        for file in found
        for one in file.objects
    ]


def _files_of(
    layers: list[Kustomization], files: Mapping[Path, ManifestFile]
) -> Iterator[ManifestFile]:
    for layer in layers:
        yield from (files[path] for path in layer.parts() if path in files)
        yield from (replace(files[p], is_patch=True) for p in layer.patches() if p in files)


def _name(data: Any) -> str:
    return str(raw_map(data.get("metadata")).get("name"))


def _identity(document: Document) -> tuple[str, str]:
    return str(document.data.get("kind")), _name(document.data)


def _in_namespace(document: Document, namespace: Any) -> Document:
    metadata = document.data.get("metadata")
    if not (isinstance(metadata, dict) and isinstance(namespace, str)):
        return document
    return replace(document, data=document.data | {"metadata": metadata | {"namespace": namespace}})


def _located(data: dict[str, Any], sources: list[Document], fallback: str) -> Document:
    """With the lines of the object and the patches that it came from. Its name may have grown."""
    names = [_name(one.data) for one in sources if _name(one.data) in _name(data)]
    own = [one for one in sources if names and _name(one.data) == max(names, key=len)]
    # A patch may have renamed it.
    own = own or (sources if len({_name(one.data) for one in sources}) == 1 else [])
    if not own:
        return Document(data, fallback)
    _, _, lines = reduce(overlaid, map(placed, own))
    first = location_of(own[0].line, own[0].file)
    return Document(data, first.file, first.line, lines)


def is_patch(path: Path) -> bool:
    """Whether a kustomization in the file's folder, or up to two above it, names it as one."""
    path = path.resolve()
    return any(path in _patches_named_in(folder) for folder in path.parents[:3])


@lru_cache(maxsize=256)
def _patches_named_in(folder: Path) -> list[Path]:
    with suppress(InputError):
        return Kustomization.read(file).patches() if (file := kustomization_file(folder)) else []
    return []
