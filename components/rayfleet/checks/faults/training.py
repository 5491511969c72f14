"""Faults of distributed programs, in the pods of any kind: launchers and shared memory."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known, minimum_pods, name_of, script_of
from rayfleet.checks.model.kubernetes.commands import Process, flags_of, processes_of, visible_gpus
from rayfleet.checks.model.llm.containers import gpus_of, vllm_containers
from rayfleet.checks.model.scripts import Command
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.checks.scope import Scope, Subject


class Launcher(NamedTuple):
    """A program that starts one process for each GPU, by the names of its options."""

    name: str
    processes: tuple[str, ...]
    nodes: tuple[str, ...] = ()
    rank: str = ""
    counts_all_nodes: bool = False


_TORCHRUN = Launcher("torchrun", ("nproc_per_node",), ("nnodes",), "node_rank")
_LAUNCHERS = {
    ("torchrun",): _TORCHRUN,
    ("torch.distributed.run",): _TORCHRUN,
    ("torch.distributed.launch",): _TORCHRUN,
    ("accelerate", "launch"): Launcher(
        "accelerate", ("num_processes",), ("num_machines",), "machine_rank", counts_all_nodes=True
    ),
    ("deepspeed",): Launcher("deepspeed", ("num_gpus",)),
    ("sglang.launch_server",): Launcher(
        "SGLang", ("tp", "tp_size", "tensor_parallel_size"), ("nnodes",), "node_rank", True
    ),
    ("text-generation-launcher",): Launcher("TGI", ("num_shard",)),
    ("trtllm-serve",): Launcher("TensorRT-LLM", ("tp_size",)),
    ("ray", "start"): Launcher("ray start", ("num_gpus",)),
}
_MENTIONED = re.compile(
    r"torchrun|torch\.distributed|accelerate|deepspeed|sglang|ray start|num-shard|trtllm"
)
_ADDRESSES = ("master_addr", "rdzv_endpoint", "main_process_ip", "dist_init_addr")
_LOOPBACK = re.compile(r"localhost\b|127\.0\.0\.1\b")
_LEAST = re.compile(r"([0-9]{1,6})(:[0-9]+)?")
_OWN_SLOTS = re.compile(r"(?i:oversubscribe)|-(H|host|hostfile|ppn) ")
_COUNTED = (*kinds.VOLCANO_JOB_KINDS, "batch/Job", kinds.STATEFUL_SET, "kubeflow.org/PyTorchJob")


def _named(process: Process) -> str:
    template = process.pod.template
    task = f" of task '{template.name}'" if template.role == "task" else ""
    return f"container '{name_of(process.container)}'{task}"


def shared_memory_faults(subject: Subject, scope: Scope) -> Iterator[Fault]:
    for process in processes_of(subject, scope):
        if (gpus := gpus_of(process.container)) < 2 or process.pod.spec["hostIPC"].flag():
            continue
        # vLLM has a rule of its own, which counts its ranks.
        if process.pod.template.role != "task" and vllm_containers(subject, scope):
            continue
        mounts = process.container["volumeMounts"]
        if all(known(mount["mountPath"]).rstrip("/") != "/dev/shm" for mount in mounts):
            yield warning(
                mounts,
                f"The {_named(process)} has {gpus} GPUs and only 64 MiB at /dev/shm.",
                "Mount an emptyDir with medium: Memory at /dev/shm.",
            )


class _Launch(NamedTuple):
    process: Process
    launcher: Launcher
    command: Command
    flags: dict[str, str]

    def number(self, names: tuple[str, ...]) -> int | None:
        """1 if it is left out, and None if it is not known."""
        written = next((self.flags[name] for name in names if name in self.flags), "1")
        return int(found[1]) if (found := _LEAST.fullmatch(written)) else None

    @property
    def who(self) -> str:
        return f"{self.launcher.name} in {_named(self.process)}"


def _launches(process: Process) -> Iterator[_Launch]:
    commands = process.commands if process.mentions(_MENTIONED) else []
    if (
        commands
        and "text-generation-inference" in process.image
        and not process.container["command"]
    ):
        commands = [Command(["text-generation-launcher", *process.argv], process.env)]
    for command in commands:
        for words, launcher in _LAUNCHERS.items():
            if (arguments := command.after(*words)) is not None:
                # What follows the script's name is the script's own.
                end = next((i for i, word in enumerate(arguments) if word.endswith(".py")), None)
                yield _Launch(process, launcher, command, flags_of(arguments[:end]))
                break


def launcher_faults(subject: Subject, scope: Scope) -> Iterator[Fault]:
    processes = processes_of(subject, scope)
    if subject.kind.startswith("kubeflow.org/"):
        yield from _kubeflow(subject, processes)
    launches = [launch for process in processes for launch in _launches(process)]
    for launch in launches:
        nodes, wanted = (
            launch.number(launch.launcher.nodes),
            launch.number(launch.launcher.processes),
        )
        if nodes and nodes > 1:
            yield from _across_pods(launch, nodes, {one.process for one in launches}, processes)
        if launch.launcher.counts_all_nodes:
            is_in_a_file = "config_file" in launch.flags and nodes == 1
            wanted = wanted // nodes if wanted and nodes and not is_in_a_file else None
        gpus = visible_gpus(launch.command.env, gpus_of(launch.process.container))
        if wanted and 0 < gpus < wanted:
            # Gloo lets two ranks share a GPU, and Ray takes its count on trust.
            may_run = re.search("gloo|--cpu|^ray ", " ".join(launch.command.words))
            yield (warning if may_run or launch.command.is_conditional else error)(
                launch.process.at,
                f"{launch.who} starts {wanted} processes with a GPU each, and sees {gpus}.",
                f"Lower --{launch.launcher.processes[0]}, or raise the container's GPU limit.",
            )


def _across_pods(
    launch: _Launch, nodes: int, launching: set[Process], processes: list[Process]
) -> Iterator[Fault]:
    subject, at = launch.process.subject, launch.process.at
    # A pod with no command may start the launcher from its image.
    silent = [
        p for p in processes if p.container is p.pod.containers[0] and not script_of(p.container)
    ]
    sure, possible = (
        sum(minimum_pods(subject, one.pod.template) for one in some)
        for some in (launching, [*launching, *silent])
    )
    is_counted = subject.kind in _COUNTED and not launch.command.is_conditional
    if size := subject.body["spec"]["leaderWorkerTemplate"]["size"].integer():
        sure, possible, is_counted = size, size, True
    is_range = ":" in launch.flags.get(launch.launcher.nodes[0], "")
    if is_counted and sure and nodes not in (sure, possible) and (nodes > sure or not is_range):
        may_grow = subject.body["spec"]["elasticPolicy"]["metrics"]
        yield (error if nodes > possible and not may_grow else warning)(
            at,
            f"{launch.who} waits for {nodes} nodes, and the job starts it in {sure}.",
            f"Pass --{launch.launcher.nodes[0]}={sure}.",
        )
    hosts = (_LOOPBACK.match(launch.flags.get(name, "")) for name in _ADDRESSES)
    host = next(
        (found[0] for found in hosts if found), "standalone" in launch.flags and "localhost"
    )
    replicas = minimum_pods(subject, launch.process.pod.template)
    if host and (len(launching) == 1 or replicas > 1):
        yield (error if is_counted and not silent else warning)(
            at,
            f"{launch.who} meets the other nodes at {host}, so each pod waits by itself.",
            "Give the host name of the first pod.",
        )
    rank = launch.flags.get(launch.launcher.rank, "")
    is_static = launch.flags.get("rdzv_backend", "static") == "static"
    if rank.isdecimal() and is_static and is_counted and replicas > 1:
        message = f"{launch.who} has --{launch.launcher.rank} {rank} in all of {replicas} pods."
        yield warning(at, message, "Take it from the pod's index.")


def _kubeflow(subject: Subject, processes: list[Process]) -> Iterator[Fault]:
    spec = subject.body["spec"]
    for at in (spec["pytorchReplicaSpecs"]["Master"], spec["mpiReplicaSpecs"]["Launcher"]):
        if (at["replicas"].integer() or 1) > 1:
            message = f"The operator refuses a job with more than one {at.path[-1]}."
            yield error(at["replicas"], message, "Use 1, and add workers.")
    workers = spec["mpiReplicaSpecs"]["Worker"]["replicas"].integer() or 0
    hosts = workers + bool(spec["runLauncherAsWorker"].flag())
    slots = hosts * (spec["slotsPerWorker"].integer() or 1)
    for process in processes if workers else ():
        for command in (one for one in process.commands if one.program in ("mpirun", "mpiexec")):
            flags = flags_of(command.words)
            wanted = _LEAST.fullmatch(flags.get("np") or flags.get("n") or "")
            has_own_slots = _OWN_SLOTS.search(f"{' '.join(command.words)} {' '.join(command.env)}")
            if wanted and int(wanted[1]) > slots and not has_own_slots:
                message = (
                    f"mpirun starts {wanted[1]} processes, and the workers have {slots} slots."
                )
                yield warning(process.at, message, "Raise slotsPerWorker, or add workers.")
