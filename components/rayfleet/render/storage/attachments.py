"""The stores attached to a workload, and the conflicts between them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

from rayfleet.fieldpath import FieldPath
from rayfleet.render.objects import revision_of
from rayfleet.render.storage.hadoop import hadoop_clashes
from rayfleet.spec.problems import Problem, SpecError, choices
from rayfleet.spec.storage import StoreSpec
from rayfleet.spec.workload import WorkloadSpec

RAY_TEMP_FOLDER = "/tmp/ray"
RAY_TEMP_VOLUME = "ray-logs"
"""KubeRay mounts the volume of this name in the autoscaler too, which must see the head's files."""


@dataclass(frozen=True)
class Attachment:
    name: str
    store: StoreSpec
    read_only: bool

    @property
    def mount_path(self) -> str | None:
        store = self.store
        if store.s3 or store.s3_compatible:
            return None
        return store.mount_path or (RAY_TEMP_FOLDER if store.scratch else f"/mnt/{self.name}")

    @property
    def variable(self) -> str:
        return "STORE_" + self.name.upper().replace("-", "_")


def claim_name(name: str, store: StoreSpec) -> str:
    """A claim's name, with a hash of the store's source.

    A volume's source is immutable, and a claim cannot be deleted while pods use it. So a store that
    is pointed elsewhere gets a new volume and claim, and the old ones go once the pods have moved.
    """
    if store.claim:
        return store.claim
    source = store.nfs or store.efs or store.lustre or store
    identity = source.model_dump(
        exclude={"size", "throughput", "mount_options"}, exclude_defaults=True
    )
    return f"store-{name}-{revision_of(identity)[:6]}"


def attachments(
    workload: WorkloadSpec, stores: Mapping[str, StoreSpec], origin: FieldPath = ()
) -> list[Attachment]:
    names = sorted({*workload.stores, *workload.read_only_stores})
    fix = "Pass it in `platform`."
    if missing := [name for name in names if name not in stores]:
        raise SpecError(
            Problem(
                origin, f"There is no store '{n}'.", choices(n, list(stores)) if stores else fix
            )
            for n in missing
        )
    found = [
        Attachment(name, stores[name], stores[name].read_only or name in workload.read_only_stores)
        for name in names
    ]
    if problems := [problem.under(*origin) for problem in _problems(workload, found)]:
        raise SpecError(problems)
    return found


def _problems(workload: WorkloadSpec, found: list[Attachment]) -> Iterator[Problem]:
    for one in found:
        if one.name in workload.read_only_stores and one.name in workload.stores:
            yield Problem(("readOnlyStores",), f"{one.name} is under stores too.", "Keep one.")
        elif one.read_only and not one.store.can_be_read_only:
            yield Problem(
                ("readOnlyStores",),
                f"rayfleet cannot stop writes to a store like {one.name}.",
                "Move it to stores.",
            )
    for first, second in combinations(found, 2):
        both = f"{first.name} and {second.name}"
        if first.store.hdfs and second.store.hdfs:
            for clash in hadoop_clashes(first.store.hdfs, second.store.hdfs):
                message = f"{both} share one Hadoop configuration, and differ in {clash}."
                yield Problem(("stores",), message, "Give both the same.")
        elif first.mount_path and first.mount_path == second.mount_path:
            yield Problem(
                ("stores",), f"{both} are both mounted at {first.mount_path}.", "Set a mountPath."
            )


def hadoop_stores(attached: Iterable[Attachment]) -> list[Attachment]:
    """The first gives the folder and `fs.defaultFS`: HDFS itself comes before a connector."""
    found = [(one, one.store.hdfs) for one in attached if one.store.hdfs]
    found.sort(key=lambda pair: (not pair[1].uri.startswith("hdfs:"), pair[0].name))
    return [one for one, _ in found]
