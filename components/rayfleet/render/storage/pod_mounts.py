"""The volumes and ConfigMaps behind a pod's `mounts`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from posixpath import basename

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data
from rayfleet.render.objects import kubernetes_object, present, revision_of
from rayfleet.render.storage.attachments import RAY_TEMP_FOLDER, RAY_TEMP_VOLUME
from rayfleet.spec.mounts import MountSpec
from rayfleet.spec.problems import Problem, SpecError, choices

FILES_ANNOTATION = "rayfleet.io/files-revision"


@dataclass
class WorkloadFiles:
    """The ConfigMaps that hold a workload's own files: one for each distinct mount."""

    owner: str
    _data: dict[str, dict[str, str]] = field(default_factory=dict)

    def holding(self, path: str, data: dict[str, str]) -> str:
        """The name of the ConfigMap. It outlasts an edit, since old pods may still need it."""
        name = first = f"{self.owner}-{_name_for(path)}"
        count = 1
        while self._data.setdefault(name, data) != data:
            count += 1
            name = f"{first}.{count}"
        return name

    def config_maps(self, namespace: str) -> list[Data]:
        return [
            kubernetes_object("v1", "ConfigMap", name, namespace, data=data)
            for name, data in sorted(self._data.items())
        ]


@dataclass
class PodVolumes:
    """Gathers one pod's volumes as its containers mount them. The main container comes first."""

    files: WorkloadFiles
    origin: FieldPath
    volumes: list[Data]
    _main: dict[str, Data] = field(default_factory=dict)
    _contents: list[dict[str, str]] = field(default_factory=list)

    def main_mounts(self, own: list[Data], mounts: Mapping[str, MountSpec]) -> list[Data]:
        """`own` are those that the container has already, such as its stores."""
        for path in sorted(mounts.keys() & {mount["mountPath"] for mount in own}):
            raise self._error(f"A store or sharedMemory is at {path} already.", "Use another path.")
        found = [*own, *self.mounts(mounts)]
        self._main = {mount["mountPath"]: mount for mount in found}
        return found

    def mounts(self, mounts: Mapping[str, MountSpec], container: str = "") -> list[Data]:
        return [self._mount(path, mount, container) for path, mount in sorted(mounts.items())]

    def annotations(self) -> Data:
        """A hash of the files, so that an edit of one restarts the pods."""
        return {FILES_ANNOTATION: revision_of(self._contents)} if self._contents else {}

    def _mount(self, path: str, mount: MountSpec, container: str) -> Data:
        sub_path = mount.key or mount.sub_path
        if mount.text is not None:
            sub_path = _key_for(basename(path))
        own = present(mountPath=path, subPath=sub_path, readOnly=mount.read_only or None)
        if mount.same_as:
            return self._shared(mount.same_as, own)
        name = mount.name or _name_for(path, container)
        if path == RAY_TEMP_FOLDER and not (mount.name or container):
            name = RAY_TEMP_VOLUME
        volume = {"name": name, **self._source(path, mount)}
        if volume not in self.volumes:
            if any(other["name"] == name for other in self.volumes):
                message = f"Two mounts with different sources have the volume name {name}."
                raise self._error(message, f"Give the one at {path} another name.")
            self.volumes.append(volume)
        return {"name": name, **own}

    def _shared(self, path: str, own: Data) -> Data:
        if (theirs := self._main.get(path)) is None:
            fix = f"Add it to mounts, such as `{path}: {{emptyDir: {{}}}}`."
            raise self._error(
                f"sameAs names {path}, where the main container mounts nothing.",
                f"{choices(path, list(self._main))} {fix}" if self._main else fix,
            )
        parts = [mount["subPath"] for mount in (theirs, own) if "subPath" in mount]
        return theirs | own | present(subPath="/".join(parts) or None)

    def _source(self, path: str, mount: MountSpec) -> Data:
        if mount.file:
            fix = "Pass its content as text: only a stack file's paths are read."
            raise self._error(f"The file {mount.file} has not been read.", fix)
        mode = present(defaultMode=int(mount.mode, 8) if mount.mode else None)
        if mount.text is not None or mount.files:
            texts = mount.files or {_key_for(basename(path)): mount.text or ""}
            data = {_key_for(name): text for name, text in sorted(texts.items())}
            self._contents.append(data)
            paths = {_key_for(name): name for name in texts}
            items = [] if paths.keys() == texts.keys() else _items(paths)
            return {"configMap": present(name=self.files.holding(path, data), items=items) | mode}
        options = present(items=_items(mount.items), optional=mount.optional or None) | mode
        if mount.config_map:
            return {"configMap": {"name": mount.config_map, **options}}
        if mount.secret:
            return {"secret": {"secretName": mount.secret, **options}}
        if mount.host_path:
            return {"hostPath": {"path": mount.host_path, "type": "DirectoryOrCreate"}}
        if empty := mount.empty_dir:
            return {"emptyDir": present(medium=empty.medium, sizeLimit=empty.size)}
        return mount.volume or {"persistentVolumeClaim": {"claimName": mount.claim}}

    def _error(self, message: str, fix: str) -> SpecError:
        return SpecError([Problem(self.origin, message, fix)])


def _items(paths: Mapping[str, str]) -> list[Data]:
    return [{"key": key, "path": path} for key, path in sorted(paths.items())]


def _name_for(path: str, container: str = "") -> str:
    """A DNS label that reads like the path, and that no other path shares."""
    words = re.sub("[^a-z0-9]+", "-", basename(path).lower())[:40].strip("-")
    return f"{words or 'mount'}-{revision_of([path, container])[:6]}"


def _key_for(path: str) -> str:
    """A ConfigMap's key has no slash, and only a few other characters."""
    key = re.sub(r"[^\w.-]|^\.(?=\.)", "_", path, flags=re.ASCII)[-200:]
    return key if key == path else f"{revision_of(path)[:6]}.{key}"
