"""Distributed training in a Volcano Job: ranks, launchers and shared memory."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known, name_of, script_of
from rayfleet.checks.model.volcano.job import job_of, role_name
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.quantity import GPU

_TORCHRUN = re.compile(r"\btorchrun\b|torch\.distributed\.(run|launch)")
_NODES = re.compile(r"--nnodes[= ]([0-9]{1,6})(?!\S)")
_PROCESSES = re.compile(r"--nproc[-_]per[-_]node[= ]([0-9]{1,6})(?!\S)")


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
    for task in job_of(subject).tasks:
        for container in task.pod["containers"]:
            gpus = container["resources"]["limits"][GPU].quantity() or 0
            if gpus < 2 or task.pod["hostIPC"].flag():
                continue
            if all(
                known(m["mountPath"]).rstrip("/") != "/dev/shm" for m in container["volumeMounts"]
            ):
                yield warning(
                    container["volumeMounts"],
                    f"Container '{name_of(container)}' of {task} has {gpus} GPUs and only 64 MiB "
                    "at /dev/shm.",
                    "Mount an emptyDir with medium: Memory at /dev/shm.",
                )


@rule("volcano/launcher-disagrees", *kinds.VOLCANO_JOB_KINDS)
def launcher_disagrees(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """torchrun's `--nnodes` is the job's number of pods, and `--nproc-per-node` within its GPUs.

    With too few nodes the rendezvous hangs, and with too many the rest are turned away. A process
    with no GPU of its own ends with "invalid device ordinal".
    """
    job = job_of(subject)
    launching = [task for task in job.tasks if _TORCHRUN.search(task.script)]
    pods = sum(task.replicas for task in launching)
    for task in launching:
        at = task.pod["containers"][0]
        script = script_of(at)
        nodes = _NODES.search(script)
        # A task with no command may start torchrun from its image. One node needs no others.
        counts = (1, pods, *([job.replicas] if any(not t.script for t in job.tasks) else []))
        if nodes and int(nodes[1]) not in counts:
            yield warning(
                at["command"] or at["args"],
                f"torchrun in {task} waits for {nodes[1]} nodes, and the job starts it in {pods}.",
                f"Pass --nnodes={pods}.",
            )
        gpus = at["resources"]["limits"][GPU].quantity() or 0
        if (processes := _PROCESSES.search(script)) and 0 < gpus < int(processes[1]):
            yield warning(
                at["command"] or at["args"],
                f"torchrun in {task} starts {processes[1]} processes, and {GPU} is {gpus}.",
                "Pass --nproc-per-node=gpu.",
            )
