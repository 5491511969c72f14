"""A Ray node's logical resources, checked against its container's limits."""

from collections.abc import Iterator
from fractions import Fraction

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.ray.cluster import JOB_KINDS, Group, by_name, cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.volcano.colocation import BATCH_RESOURCES
from rayfleet.spec.quantity import MI

_SMALLEST_OBJECT_STORE = 75 * MI
_SHARED_MEMORY_ENFORCED_ABOVE = 10**10
_SMALLEST_HEAD = 10**9


def _memory_limit(group: Group) -> Fraction | None:
    return group.limits["memory"].quantity()


@rule("ray/object-store-size", *kinds.RAY_KINDS)
def object_store_size(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """object-store-memory is at least 75 MiB, and below the container's memory limit.

    Ray exits at start otherwise. It is in bytes, and comes out of the same limit as the tasks.
    """
    for group in cluster_of(subject).groups:
        size = group.number("object-store-memory")
        if size is None:
            continue
        at, limit = group.params["object-store-memory"], _memory_limit(group)
        stated = f"object-store-memory of {group} is {size} bytes"
        if size < _SMALLEST_OBJECT_STORE:
            yield error(
                at,
                f"{stated}, below Ray's minimum of {_SMALLEST_OBJECT_STORE}.",
                "Write it in bytes.",
            )
        elif limit and size >= limit:
            yield error(
                at,
                f"{stated}, and the container's memory limit is {group.limits['memory'].raw} "
                f"({int(limit)} bytes).",
                f"Use about 30% of the limit ({int(limit * 3 / 10)}), or raise the limit.",
            )


@rule("ray/shared-memory-too-small", *kinds.RAY_KINDS)
def shared_memory_too_small(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A volume of your own at /dev/shm is in memory, and holds the object store.

    An object store that does not fit
    goes to disk, which is slow, and above 10 GB Ray refuses to start.
    """
    for group in cluster_of(subject).groups:
        mounts = group.container["volumeMounts"]
        if not mounts or "plasma-directory" in group.flags:
            continue
        name = next((m["name"].text() for m in mounts if m["mountPath"].raw == "/dev/shm"), None)
        volume = by_name(group.pod["volumes"]).get(name or "", Field(None))["emptyDir"]
        if not volume:
            continue
        wanted, room = group.number("object-store-memory"), volume["sizeLimit"].quantity()
        if volume["medium"].text() != "Memory":
            yield warning(
                volume,
                f"/dev/shm of {group} is an emptyDir on disk, which slows Ray's object store.",
                "Set medium: Memory.",
            )
        elif wanted and room and wanted > room:
            allowed = "RAY_OBJECT_STORE_ALLOW_SLOW_STORAGE" in group.env
            fatal = wanted > _SHARED_MEMORY_ENFORCED_ABOVE and not allowed
            yield (error if fatal else warning)(
                volume["sizeLimit"],
                f"object-store-memory of {group} is {wanted} bytes and /dev/shm has a sizeLimit "
                f"of {volume['sizeLimit'].raw}, so Ray "
                + ("refuses to start." if fatal else "keeps its objects on disk."),
                "Raise sizeLimit, or lower object-store-memory.",
            )


@rule("ray/memory-above-limit", *kinds.RAY_KINDS)
def memory_above_limit(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The memory that Ray may hand out is within the container's limit.

    Ray would otherwise place tasks that the kernel then kills.
    """
    for group in cluster_of(subject).groups:
        memory = group.number("memory")
        if memory and (limit := _memory_limit(group)) and memory > limit:
            yield warning(
                group.params["memory"],
                f"rayStartParams.memory of {group} is {memory} bytes, above its memory limit of "
                f"{group.limits['memory'].raw}.",
                "Lower it, or remove it so that KubeRay derives it.",
            )


@rule("ray/no-memory-limit", *kinds.RAY_KINDS)
def no_memory_limit(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The Ray container has a memory limit.

    Ray sizes its object store and its memory monitor from the limit and ignores the request, so
    without one it takes the whole node's memory for its own.
    """
    for group in cluster_of(subject).groups:
        # Volcano's agent applies a batch limit only after Ray has sized its store.
        told = group.limits[BATCH_RESOURCES["memory"]] and group.params["object-store-memory"]
        if group.container and not group.limits["memory"] and not told:
            yield warning(
                group.resources,
                f"The Ray container of {group} has no memory limit, so Ray sizes itself for the "
                "whole node.",
                "Set resources.limits.memory, equal to the request.",
            )


@rule("ray/head-memory-too-small", *kinds.RAY_KINDS)
def head_memory_too_small(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The head may use at least 1 GB of memory.

    The GCS, the dashboard and their agents are killed for lack of memory in less.
    """
    head = cluster_of(subject).head
    if (limit := _memory_limit(head)) and limit < _SMALLEST_HEAD:
        yield warning(
            head.limits["memory"],
            f"The head's memory limit is {head.limits['memory'].raw}, in which Ray's own "
            "processes are likely to be OOMKilled.",
            "Give it 2Gi or more.",
        )


@rule("ray/gpu-count-mismatch", *kinds.RAY_KINDS)
def gpu_count_mismatch(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """num-gpus agrees with the GPUs in the Ray container's limits.

    Ray trusts num-gpus. With too many it places GPU tasks where there is no device; with too few,
    devices are paid for and never used.
    """
    for group in cluster_of(subject).groups:
        told = group.number("num-gpus")
        at = group.params["num-gpus"]
        if told is None and "resources" in group.keys:
            at = group.spec["resources"]["GPU"]
            told = None if (amount := at.quantity()) is None else int(amount)
        if told is None or _gets_gpus_otherwise(group):
            continue
        real = group.gpus()
        if told != real and (told or not group.is_head):
            result = "GPU tasks land where there is no device" if told > real else "GPUs stay idle"
            yield warning(
                at,
                f"Ray is told num-gpus {told} for {group}, and its container's limits have "
                f"{real} (nvidia.com/gpu or the like), so {result}.",
                "Set the GPU limit, and leave num-gpus for KubeRay to derive.",
            )


def _gets_gpus_otherwise(group: Group) -> bool:
    """Whether the pod gets GPUs through a claim, a MIG slice or a scheduler that shares devices."""
    annotations = mapping(group.spec["template"]["metadata"]["annotations"])
    visible = group.env.get("NVIDIA_VISIBLE_DEVICES")
    names = (*mapping(group.limits), *annotations)
    return (
        bool(group.resources["claims"])
        or (visible is not None and visible["value"].raw not in ("none", "void"))
        or any(("gpu" in name or "/mig-" in name) and not name.endswith("gpu") for name in names)
    )


@rule("ray/no-cpu-anywhere", *JOB_KINDS)
def no_cpu_anywhere(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Some group of a job's cluster gives Ray a CPU.

    A task needs one unless it says otherwise, so it waits for ever and the job never ends.
    """
    groups = cluster_of(subject).groups
    if groups and all(group.number("num-cpus") == 0 for group in groups):
        yield warning(
            groups[0].params["num-cpus"],
            "num-cpus is 0 in every group, so no ordinary task can run.",
            "Add a worker group, or let the head take work.",
        )
