"""Files and folders that a container sees, each under the path where it appears."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field
from pydantic.alias_generators import to_camel

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.secret import DataKey
from rayfleet.spec.values import Bytes, Name, ObjectName, Text, matching

MAX_FILE_BYTES = 1_000_000
"""What one mount's files may hold. A ConfigMap holds 1 MiB."""

_STEP = r"(?!\.\.?(/|$))[^/:\x00-\x1f]+"
MountPath = Annotated[str, matching(rf"(/{_STEP})+", "path", "Write it like /etc/app.")]
RelativePath = Annotated[
    str, matching(rf"(?!\.\.){_STEP}(/{_STEP})*", "relative path", "Write it like conf/app.yaml.")
]

_OPTIONS = {
    "config_map": {"key", "items", "sub_path", "mode", "optional"},
    "secret": {"key", "items", "sub_path", "mode", "optional"},
    "file": {"mode"},
    "text": {"mode"},
    "files": {"mode"},
    "host_path": {"sub_path"},
    "empty_dir": {"sub_path"},
    "claim": {"sub_path"},
    "volume": {"sub_path"},
    "same_as": {"sub_path"},
}


class EmptyDirSpec(Spec):
    size: Bytes | None = None
    """The most that it may hold. Unlike a `scratch` store, this reserves nothing."""
    medium: Literal["Memory"] | None = None
    """`Memory` keeps it in RAM, which counts against the pod's `memory`."""


class MountSpec(Spec):
    config_map: ObjectName | None = None
    """A ConfigMap in the workload's namespace, as a folder with a file for each key."""
    secret: ObjectName | None = None
    """A Secret in the workload's namespace, likewise."""
    file: Text | None = None
    """A text file of the project, by its path from the stack file. An edit of it
    restarts the pods."""
    text: str | None = None
    """The content of a file."""
    files: dict[RelativePath, str] | None = None
    """The content of a folder, by the paths of its files."""
    host_path: MountPath | None = None
    """A folder of the node, such as its NVMe disk. It is created if it is missing."""
    empty_dir: EmptyDirSpec | None = None
    """An empty folder that goes with the pod. Write `{}`."""
    claim: ObjectName | None = None
    """A PersistentVolumeClaim in the workload's namespace."""
    volume: Freeform | None = None
    """Any other volume source, as Kubernetes writes it, such as `{csi: {driver: ...}}`."""
    same_as: MountPath | None = None
    """For a sidecar or an init container: what the main container has at this path."""
    key: DataKey | None = None
    """Mounts one key of the ConfigMap or Secret as a file. Running pods get no update of it."""
    items: dict[DataKey, RelativePath] = Field(default_factory=dict)
    """The only keys of the ConfigMap or Secret to mount, each with its path in the folder."""
    sub_path: RelativePath | None = None
    """Mounts only this part of the volume."""
    read_only: bool = False
    """True lets the container only read. ConfigMaps, Secrets and files are always so."""
    mode: Annotated[str, matching("0?[0-7]{3}", "mode", 'Write it like "0755".')] | None = None
    """The files' permissions, in octal and in quotes, such as `"0755"`. Left out, `"0644"`."""
    optional: bool = False
    """True starts the pod even if the ConfigMap or Secret is missing."""
    name: Name | None = None
    """The volume's name. Mounts with one name share a volume. Left out, it follows the path."""

    @classmethod
    def not_a_map(cls, value: object) -> Problem:
        fix = "Write it like {configMap: NAME}, {secret: NAME}, {file: PATH} or {hostPath: PATH}."
        return Problem((), "A mount is a map that names its source.", fix)

    def problems(self) -> Iterator[Problem]:
        sources = [source for source in _OPTIONS if getattr(self, source) is not None]
        if len(sources) != 1:
            yield Problem(
                (),
                f"A mount has one source, and this names {len(sources)}.",
                f"Give one of: {', '.join(map(to_camel, _OPTIONS))}.",
            )
            return
        for option in sorted(_OPTIONS["secret"] - _OPTIONS[sources[0]]):
            if getattr(self, option):
                message = f"This does not apply to {to_camel(sources[0])}."
                yield Problem((to_camel(option),), message, "Remove it.")
        if self.key and (self.items or self.sub_path):
            yield Problem(("key",), "key already picks the file.", "Remove items and subPath.")
        if self.volume is not None and (len(self.volume) != 1 or "name" in self.volume):
            fix = "Write it like {csi: {driver: ...}}. Its name goes beside volume."
            yield Problem(("volume",), "A volume has one source.", fix)
        if self.files == {}:
            yield Problem(("files",), "The folder has no files.", "Add some, or use emptyDir.")
        size = sum(len(text.encode()) for text in (self.text or "", *(self.files or {}).values()))
        if size > MAX_FILE_BYTES:
            yield too_large((sources[0],))


def too_large(path: tuple[str | int, ...]) -> Problem:
    return Problem(
        path,
        f"This holds more than {MAX_FILE_BYTES:,} bytes, the limit of one mount's ConfigMap.",
        "Put it in the image or in a store.",
    )
