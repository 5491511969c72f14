"""The volumes, mounts and init containers that stores add to a pod."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from rayfleet.render.allocatable import DISK
from rayfleet.render.bundle import Data
from rayfleet.render.objects import kubernetes_object, present, revision_of
from rayfleet.render.storage.attachments import (
    RAY_TEMP_FOLDER,
    RAY_TEMP_VOLUME,
    Attachment,
    claim_name,
    hadoop_stores,
)
from rayfleet.render.storage.hadoop import hadoop_files
from rayfleet.spec.quantity import format_quantity, parse_quantity
from rayfleet.spec.storage import ScratchSpec


@dataclass(frozen=True)
class PodStores:
    attached: Sequence[Attachment]
    owner: str
    """The name prefix of the workload's own objects."""
    on_head: bool = False

    def volumes(self) -> list[Data]:
        return [{"name": _volume_name(one), **self._source(one)} for one in self._mounted()]

    def mounts(self) -> list[Data]:
        return [_mount(one) for one in self._mounted()]

    def requests(self) -> dict[str, str]:
        """The disk request for scratch. A size limit alone reserves nothing on the node."""
        sizes = [self._size(one.store.scratch) for one in self.attached if one.store.scratch]
        total = sum(map(parse_quantity, sizes), Fraction())
        return {DISK: format_quantity(DISK, total)} if total else {}

    def init_containers(self, image: str | None) -> list[Data]:
        """Containers that chown a new Lustre file system: its driver ignores `fsGroup`."""
        size = {"cpu": "100m", "memory": "64Mi"}
        return [
            {
                "name": f"own-{one.name}",
                "image": image,
                "command": ["chown", f"{lustre.uid}:{lustre.gid}", one.mount_path],
                "volumeMounts": [_mount(one)],
                "resources": {"requests": size, "limits": dict(size)},
                "securityContext": {
                    "runAsUser": 0,
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["ALL"], "add": ["CHOWN"]},
                },
            }
            for one in self.attached
            if (lustre := one.store.lustre) and one.store.is_created and not one.read_only
        ]

    def config_maps(self, namespace: str) -> list[Data]:
        return [
            kubernetes_object("v1", "ConfigMap", f"{self.owner}-hadoop", namespace, data=files)
            for files in self._hadoop_files()
        ]

    def annotations(self) -> Data:
        """A hash of the Hadoop files, so that an edit restarts the pods: clients read them once."""
        files = self._hadoop_files()
        return {"rayfleet.io/hadoop-revision": revision_of(files)} if files else {}

    def _hadoop_files(self) -> list[dict[str, str]]:
        specs = [one.store.hdfs for one in hadoop_stores(self.attached) if one.store.hdfs]
        return [hadoop_files(specs)] if specs and not specs[0].config_map else []

    def _mounted(self) -> list[Attachment]:
        sharing = hadoop_stores(self.attached)[1:]
        return [one for one in self.attached if one.mount_path and one not in sharing]

    def _size(self, scratch: ScratchSpec) -> str:
        return scratch.head_size if self.on_head else scratch.size

    def _source(self, one: Attachment) -> Data:
        if one.store.scratch:
            return {"emptyDir": {"sizeLimit": self._size(one.store.scratch)}}
        if one.store.hdfs:
            return {"configMap": {"name": one.store.hdfs.config_map or f"{self.owner}-hadoop"}}
        return {"persistentVolumeClaim": {"claimName": claim_name(one.name, one.store)}}


def _volume_name(one: Attachment) -> str:
    return RAY_TEMP_VOLUME if one.mount_path == RAY_TEMP_FOLDER else f"store-{one.name}"


def _mount(one: Attachment) -> Data:
    return present(name=_volume_name(one), mountPath=one.mount_path, readOnly=one.read_only or None)
