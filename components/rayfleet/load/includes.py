"""Completes a stack's config with its project's, its bases, its defaults and the files it names."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rayfleet.errors import InputError, Location
from rayfleet.fieldpath import FieldPath
from rayfleet.finding import Finding
from rayfleet.load.defaults import with_defaults
from rayfleet.load.documents import Document, location_of, parse_documents
from rayfleet.load.folders import SUFFIXES
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.manifests import objects_in
from rayfleet.load.overlay import (
    Placed,
    as_list,
    as_map,
    entries,
    overlaid,
    placed,
    without_deleted,
)
from rayfleet.load.project_files import ProjectFiles
from rayfleet.load.stack_file import read_config
from rayfleet.spec.stack import SECRETS_SECTION
from rayfleet.spec.teams.defaults import WORKLOAD_KEYS, raw_map

MAX_BASES = 32

_EXTENDS = f"{CONFIG_PREFIX}extends"
_FREEFORM = ("patch", "runtimeEnv", "applications")


def with_project_config(document: Document, files: ProjectFiles) -> Document:
    """Pulumi takes a key from Pulumi.yaml only if the stack lacks it, and merges no maps."""
    if not (Path(files.stack).name.startswith("Pulumi.") and (path := files.project_file)):
        return document
    if CONFIG_PREFIX not in (text := files.tree.read(path) or ""):
        return document
    label, _ = files.read(path)
    folder = raw_map(parse_documents(text, label)[0].data).get("stackConfigDir") or ""
    stacks = files.tree.resolved(str(Path(path).parent / str(folder)))
    project = read_config(text, label)
    if not project or stacks != files.tree.resolved(str(Path(files.stack).parent)):
        return document
    config = entries(_config(document))
    for key, entry in entries(placed(project.child("config"))).items():
        if key.startswith(CONFIG_PREFIX) and key not in config:
            declared = entries(entry) if isinstance(entry[0], dict) else {"value": entry}
            if not (value := declared.get("value") or declared.get("default")):
                raise InputError(
                    f"{label}:{entry[1]}: Pulumi finds no value for {key}. In Pulumi.yaml, put "
                    "the section under `value:`."
                )
            config[key] = value
    return _with_config(document, as_map(config, document.line or 0), files)


def completed(document: Document, files: ProjectFiles) -> Document:
    """Raises InputError on a file that is missing, unreadable or outside the project."""
    if document.is_incomplete:
        return document
    bases = _Bases(files, document.file)
    config = bases.under(_config(document), [os.path.normpath(files.stack)])
    config, problems = with_defaults(config, document.file)
    if config[0] != document.data["config"]:
        config = without_deleted(config)
    config = _edited(config, (), _Inliner(files, document.file).section)
    findings = (*document.findings, *bases.findings, *problems)
    document = replace(document, findings=findings, is_incomplete=bases.is_incomplete)
    return _with_config(document, config, files)


def _config(document: Document) -> Placed:
    config = document.child("config")
    return config.data, config.line or 0, config.lines


def _with_config(document: Document, config: Placed, files: ProjectFiles) -> Document:
    lines = {"config": config[1:]} if document.lines else None
    return replace(document, data={"config": config[0]}, lines=lines, includes=files.labels)  # type: ignore[arg-type]


class _Bases:
    def __init__(self, files: ProjectFiles, file: str) -> None:
        self._files, self._file = files, file
        self._merged: set[str] = set()
        self.findings: list[Finding] = []
        self.is_incomplete = False

    def under(self, config: Placed, chain: list[str]) -> Placed:
        """`config` over its bases, of which a later one wins."""
        if _EXTENDS not in config[0]:
            return config
        result = None
        for layer in self._layers(config, chain):
            result = overlaid(result, layer)
        assert result
        return result

    def _layers(self, config: Placed, chain: list[str]) -> list[Placed]:
        own = entries(config)
        named = own.pop(_EXTENDS, None)
        names = entries(named).values() if named and isinstance(named[0], list) else [named]
        layers = []
        for name, line, _ in filter(None, names):
            where = location_of(line, self._file)
            (path,) = self._files.find(name, where)
            if path in chain:
                circle = " extends ".join(Path(p).name for p in (*chain[chain.index(path) :], path))
                raise InputError(f"{where}: a cycle: {circle}. Remove one of these.")
            # A base that two others share comes once, first, so that it undoes neither's changes.
            if path not in self._merged:
                self._merged.add(path)
                layers += self._layers(self._base(path, where), [*chain, path])
        return [*layers, as_map(own, config[1])]

    def _base(self, path: str, where: Location) -> Placed:
        if len(self._merged) > MAX_BASES:
            raise InputError(f"{where}: a stack can have {MAX_BASES} bases. Join some of them.")
        label, text = self._files.read(path)
        if (base := read_config(text, label)) is None:
            raise InputError(
                f"{where}: {label} is no base. Like a stack file, it needs a `config:` map with "
                f"keys such as `{CONFIG_PREFIX}clusters`."
            )
        self.findings += base.findings
        self.is_incomplete |= base.is_incomplete
        sections = entries(placed(base.child("config")))
        for key in list(sections):
            is_ours = key.startswith(CONFIG_PREFIX) and key != CONFIG_PREFIX + SECRETS_SECTION
            # Another stack's own file may hold both, for itself.
            if not is_ours and ":" in key and not Path(path).name.startswith("Pulumi."):
                raise InputError(
                    f"{label}:{sections[key][1]}: Pulumi does not read a base, so {key} would "
                    "have no effect. Move it to the stack's own file."
                )
            if not is_ours:
                del sections[key]
        return as_map(sections, base.line or 0)


def _edited(parent: Placed, at: FieldPath, edit: Callable[[Placed, FieldPath], Placed]) -> Placed:
    if not isinstance(parent[0], dict):
        return parent
    items = {key: edit(item, (*at, key)) for key, item in entries(parent).items()}
    return as_map(items, parent[1])


class _Inliner:
    """Puts what a named file holds in the place of its name."""

    def __init__(self, files: ProjectFiles, file: str) -> None:
        self._files, self._file = files, file

    def section(self, section: Placed, at: FieldPath) -> Placed:
        name = str(at[0]).removeprefix(CONFIG_PREFIX)
        if name == "manifests":
            return _edited(section, at, self._objects)
        return self._mounts(section, at) if name in WORKLOAD_KEYS else section

    def _mounts(self, value: Placed, at: FieldPath) -> Placed:
        data = value[0]
        if not isinstance(data, dict) or (at[-1] in _FREEFORM and len(at) > 3):
            return value
        if at[-2:-1] == ("mounts",) and data.keys() & {"file", "text", "files"} == {"file"}:
            mount = entries(value)
            name, line, _ = mount.pop("file")
            where = location_of(line, self._file)
            named = self._files.path_of(name, where)
            texts = {
                Path(path).relative_to(named).as_posix(): self._files.read(path)[1]
                for path in self._files.find(name, where, suffixes=("",))
            }
            key, content = ("text", texts[os.curdir]) if os.curdir in texts else ("files", texts)
            return as_map(mount | {key: (content, line, None)}, value[1])
        return _edited(value, at, self._mounts)

    def _objects(self, entry: Placed, _: FieldPath) -> Placed:
        keys = entries(entry)
        if "files" not in keys or not isinstance(entry[0].get("objects", []), list):
            return entry
        names = keys.pop("files")
        objects = []
        for name, line, _inner in (
            entries(names).values() if isinstance(names[0], list) else [names]
        ):
            where = location_of(line, self._file)
            found = [
                placed(one)
                for label, text in map(self._files.read, self._files.find(name, where, SUFFIXES))
                for one in objects_in(parse_documents(text, label))
            ]
            if not found:
                raise InputError(
                    f"{where}: {name} holds no Kubernetes object. Each needs `apiVersion` and "
                    "`kind`. Render a chart or a kustomization first."
                )
            objects += found
        inline = entries(keys["objects"]).values() if "objects" in keys else ()
        return as_map(keys | {"objects": as_list([*objects, *inline], names[1])}, entry[1])
