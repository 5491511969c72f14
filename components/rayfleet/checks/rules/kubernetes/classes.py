"""Priority, runtime and storage classes, and references to them."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.kinds import CLAIM
from rayfleet.checks.model.accessors import find_one, having, known, pods_of, strings
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, volcano_job_spec
from rayfleet.spec.problems import nearest, shown

_RUNTIME = "node.k8s.io/RuntimeClass"
_STORAGE = "storage.k8s.io/StorageClass"
_HIGHEST_PRIORITY = 10**9
_MAX_COMPARED = 200
_ONE_NODE_DISKS = (
    "ebs.csi.aws.com",
    "ebs.csi.eks.amazonaws.com",
    "kubernetes.io/aws-ebs",
    "pd.csi.storage.gke.io",
    "disk.csi.azure.com",
    "com.tencent.cloud.csi.cbs",
)


@rule("kubernetes/invalid-priority", kinds.PRIORITY_CLASS)
def invalid_priority(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A PriorityClass of your own has a value of at most a billion. The rest are the system's."""
    at = subject.body["value"]
    if (at.integer() or 0) > _HIGHEST_PRIORITY and not subject.name.startswith("system-"):
        message = f"The value {at.raw} is above what a class of your own may have."
        yield error(at, message, f"Use at most {_HIGHEST_PRIORITY}.")


@rule("kubernetes/second-default-priority", kinds.PRIORITY_CLASS, needs_others=True)
def second_default_priority(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """One PriorityClass at most has `globalDefault: true`. The API server refuses a second."""
    at, first = subject.body["globalDefault"], scope.derived(_default_priority)
    if at.raw is True and first != subject.name:
        yield error(at, f"The class {shown(first)} is the global default already.", "Keep one.")


def _default_priority(scope: Scope) -> str:
    defaults = (
        one for one in scope.of_kind(kinds.PRIORITY_CLASS) if one.body["globalDefault"].raw is True
    )
    return next((one.name for one in defaults), "")


def _claim_specs(subject: Subject) -> Iterator[Field]:
    if subject.kind == CLAIM:
        yield subject.body["spec"]
        return
    templates = list(subject.body["spec"]["volumeClaimTemplates"])
    for volumes in having((pod.spec for pod in pods_of(subject)), "volumes"):
        templates += having(having(volumes, "ephemeral"), "volumeClaimTemplate")
    yield from having(templates, "spec")
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        yield from having(volcano_job_spec(subject)["volumes"], "volumeClaim")


def _class_names(scope: Scope) -> dict[str, list[str]]:
    found = {kind: [one.name for one in scope.of_kind(kind)] for kind in (_RUNTIME, _STORAGE)}
    return {kind: names[:_MAX_COMPARED] for kind, names in found.items() if names}


@rule("kubernetes/misspelt-class", *WORKLOAD_KINDS, CLAIM, needs_others=True)
def misspelt_class(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A runtime or storage class is spelt like the one in the input.

    With an unknown runtime class a pod is refused. With an unknown storage class its claim waits.
    """
    for kind, names in scope.derived(_class_names).items():
        if kind == _RUNTIME:
            named = having((pod.spec for pod in pods_of(subject)), "runtimeClassName")
        else:
            named = having(_claim_specs(subject), "storageClassName")
        for at in named:
            if not scope.find(kind, known(at)) and (guess := nearest(known(at), names, 0.8)):
                message = f"The {kind.partition('/')[2]} {shown(at.raw)} is not in the input."
                yield warning(at, message, f"Did you mean '{guess}'?")


@rule("kubernetes/disk-cannot-be-shared", *WORKLOAD_KINDS, CLAIM, needs_others=True)
def disk_cannot_be_shared(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A ReadWriteMany claim for files has a storage class that is no block disk.

    The drivers of EBS and its like refuse such a claim, and its pods stay Pending.
    """
    for spec in _claim_specs(subject) if _STORAGE in scope.derived(_class_names) else ():
        storage = find_one(scope, _STORAGE, known(spec["storageClassName"]))
        driver = storage.body["provisioner"].raw if storage else None
        as_files = spec["volumeMode"].text() != "Block" and not spec["volumeName"]
        if (
            driver in _ONE_NODE_DISKS
            and as_files
            and "ReadWriteMany" in strings(spec["accessModes"])
        ):
            yield error(
                spec["accessModes"],
                f"{storage} makes disks with {driver}, which refuses ReadWriteMany for files.",
                "Use the class of a shared file system, such as EFS, NFS or Lustre.",
            )
