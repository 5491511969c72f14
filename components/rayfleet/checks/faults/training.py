"""Faults of distributed training, in the pods of any kind: launchers and shared memory."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import (
    Pod,
    known,
    minimum_pods,
    name_of,
    pods_of,
    script_of,
)
from rayfleet.checks.model.kubernetes.commands import (
    argv_of,
    as_script,
    environment,
    line_after,
    visible_gpus,
)
from rayfleet.checks.model.llm.containers import vllm_containers
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.checks.scope import Subject
from rayfleet.spec.quantity import GPU

_TORCHRUN = re.compile(r"\btorchrun\b|torch\.distributed\.(?:run|launch)")
_NODES = re.compile(r"--nnodes[= ]([0-9]{1,6})(?!\S)")
_PROCESSES = re.compile(r"--nproc[-_]per[-_]node[= ]([0-9]{1,6})(?!\S)")
_ON_ITSELF = re.compile(r"--(?:master[-_]addr|rdzv[-_]endpoint)[= ](localhost|127\.0\.0\.1)\b")
_COUNTED = (*kinds.VOLCANO_JOB_KINDS, "batch/Job", kinds.STATEFUL_SET, "kubeflow.org/PyTorchJob")


def _gpus(container: Field) -> int:
    return int(container["resources"]["limits"][GPU].quantity() or 0)


def _named(container: Field, pod: Pod) -> str:
    task = f" of task '{pod.template.name}'" if pod.template.role == "task" else ""
    return f"container '{name_of(container)}'{task}"


def shared_memory_faults(subject: Subject) -> Iterator[Fault]:
    for pod in pods_of(subject):
        for container in pod.spec["containers"]:
            if (gpus := _gpus(container)) < 2 or pod.spec["hostIPC"].flag():
                continue
            mounts = container["volumeMounts"]
            # vLLM has a rule of its own, which counts its ranks.
            if pod.template.role != "task" and vllm_containers(subject):
                continue
            if all(known(mount["mountPath"]).rstrip("/") != "/dev/shm" for mount in mounts):
                yield warning(
                    mounts,
                    f"The {_named(container, pod)} has {gpus} GPUs and only 64 MiB at /dev/shm.",
                    "Mount an emptyDir with medium: Memory at /dev/shm.",
                )


def launcher_faults(subject: Subject) -> Iterator[Fault]:
    pods = [pod for pod in pods_of(subject) if pod.containers]
    launching = [pod for pod in pods if _TORCHRUN.search(script_of(pod.containers[0]))]
    for pod in launching:
        container = pod.containers[0]
        if not (launch := _TORCHRUN.search(as_script(argv_of(container)))):
            continue
        line, env = line_after(launch, environment(container))
        line = re.sub("['\"]", "", line)
        at, who = container["args"] or container["command"], f"torchrun in {_named(container, pod)}"
        nodes = int(found[1]) if (found := _NODES.search(line)) else 1
        # A pod with no command may start torchrun from its image. One node needs no others.
        silent = [other for other in pods if not script_of(other.containers[0])]
        sure, possible = (
            sum(minimum_pods(subject, one.template) for one in some)
            for some in (launching, launching + silent)
        )
        if subject.kind in _COUNTED and sure and nodes not in (1, sure, possible):
            may_grow = subject.body["spec"]["elasticPolicy"]["metrics"]
            yield (error if nodes > possible and not may_grow else warning)(
                at,
                f"{who} waits for {nodes} nodes, and the job starts it in {sure}.",
                f"Pass --nnodes={sure}.",
            )
        if nodes > 1 and len(launching) == 1 and (host := _ON_ITSELF.search(line)):
            yield (warning if silent or subject.kind not in _COUNTED else error)(
                at,
                f"{who} meets the other nodes at {host[1]}, so each pod waits by itself.",
                "Give the host name of the first pod.",
            )
        gpus = visible_gpus(env, _gpus(container))
        if (processes := _PROCESSES.search(line)) and 0 < gpus < int(processes[1]):
            # Only gloo lets two ranks share a GPU.
            yield (warning if "gloo" in line else error)(
                at,
                f"{who} starts {processes[1]} processes, and {GPU} is {gpus}.",
                "Pass --nproc-per-node=gpu.",
            )
