"""Distributed training in a Volcano Job: ranks, launchers and shared memory."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.training import launcher_faults, shared_memory_faults
from rayfleet.checks.model.volcano.job import job_of, role_name
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject


@rule("volcano/several-masters", *kinds.VOLCANO_JOB_KINDS)
def several_masters(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Under the plugin `pytorch`, the master task has one replica.

    Each master gets RANK 0 and counts towards WORLD_SIZE, so the highest ranks never join.
    """
    job = job_of(subject)
    master = job.by_name.get(role_name(job, "pytorch", "master") or "")
    if "pytorch" in job.plugins and master and master.replicas > 1:
        # With no workers, the program may be finding its own ranks.
        yield (error if len(job.tasks) > 1 else warning)(
            master.spec["replicas"],
            f"All {master.replicas} replicas of {master} get RANK 0, so the rendezvous hangs.",
            "Keep one master, and make the others workers.",
        )


@rule("volcano/shared-memory-too-small", *kinds.VOLCANO_JOB_KINDS)
def shared_memory_too_small(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container with several GPUs has a volume at /dev/shm.

    A container gets 64 MiB there, and Volcano adds none. NCCL and PyTorch's data loaders outgrow
    that, and end with a bus error or "No space left on device".
    """
    yield from shared_memory_faults(subject, scope)


@rule("volcano/launcher-disagrees", *kinds.VOLCANO_JOB_KINDS, needs_others=True)
def launcher_disagrees(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """torchrun's `--nnodes` is the job's number of pods, and `--nproc-per-node` within its GPUs.

    With too few nodes the rendezvous hangs, and with too many the rest are turned away. A process
    with no GPU of its own ends with "invalid device ordinal".
    """
    yield from launcher_faults(subject, scope)
