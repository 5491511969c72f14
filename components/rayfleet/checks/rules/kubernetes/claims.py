"""Claims that name their volume, and mounts that name their file."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.kinds import CLAIM
from rayfleet.checks.model.accessors import (
    did_you_mean,
    find_one,
    having,
    known,
    name_of,
    pods_of,
    strings,
)
from rayfleet.checks.model.kubernetes.references import files_in
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.wording import listed


@rule("kubernetes/claim-never-binds", CLAIM, needs_others=True)
def claim_never_binds(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The PersistentVolume that a claim names has its size, access modes and storage class.

    Otherwise the claim stays Pending, and so do its pods.
    """
    claim = subject.body["spec"]
    volume = find_one(scope, "PersistentVolume", known(claim["volumeName"]))
    # Two that name each other are bound with no further look.
    if volume is None or volume.body["spec"]["claimRef"]:
        return
    for at, lack in _lacks(claim, volume.body["spec"]):
        yield error(at, f"{volume} {lack}, so this claim never binds.", "Make the two agree.")


def _lacks(claim: Field, volume: Field) -> Iterator[tuple[Field, str]]:
    asked, size = claim["resources"]["requests"]["storage"], volume["capacity"]["storage"]
    if 0 < (size.quantity() or 0) < (asked.quantity() or 0):
        yield asked, f"has only {size.raw}"
    offered = strings(volume["accessModes"])
    if modes := [mode for mode in strings(claim["accessModes"]) if mode not in offered]:
        yield claim["accessModes"], f"lacks {listed(modes)}"
    at, its_class = claim["storageClassName"], volume["storageClassName"].text() or ""
    if at and at.text() != its_class:
        yield at, f"has the storage class '{its_class}'"


@rule("kubernetes/sub-path-missing", *WORKLOAD_KINDS, needs_others=True)
def sub_path_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A subPath into a ConfigMap or Secret is one of its files.

    For any other the kubelet mounts an empty folder, where the program expects a file.
    """
    for pod in pods_of(subject):
        mounts = (mount for each in having(pod.containers, "volumeMounts") for mount in each)
        for mount in (mount for mount in mounts if known(mount["subPath"])):
            volume = next((v for v in pod.spec["volumes"] if name_of(v) == name_of(mount)), None)
            files = files_in(volume, subject, scope) if volume else None
            name = mount["subPath"].raw.removeprefix("./").partition("/")[0]
            if files and name not in (*files, "", "."):
                yield warning(
                    mount["subPath"],
                    f"Volume '{name_of(mount)}' has only {listed(files, empty='none')}, so an "
                    "empty folder is mounted here.",
                    f"{did_you_mean(name, files)}Name one of its files.",
                )
