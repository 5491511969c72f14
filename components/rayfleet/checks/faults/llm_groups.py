"""An engine whose ranks are spread over pods, against the GPUs of all those pods."""

import math
import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.fit.ray_nodes import group_size, ray_resources
from rayfleet.checks.model.llm.containers import VllmContainer
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.serve_schema import applications_of
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.checks.scope import Subject
from rayfleet.checks.templates import ray_groups
from rayfleet.spec.quantity import GPU

_PARALLEL_SIZE = re.compile(r"(tensor|pipeline).parallel(ism|.size)", re.IGNORECASE)


def own_application_faults(subject: Subject) -> Iterator[Fault]:
    """Of Serve applications that start vLLM themselves, by what their settings are called."""
    for application in applications_of(subject):
        settings = (
            *application["args"].entries(),
            *application["runtime_env"]["env_vars"].entries(),
        )
        sizes = [at for key, at in settings if _PARALLEL_SIZE.fullmatch(str(key))]
        ranks = math.prod(int(at.quantity() or 1) for at in sizes)
        if ranks < 2:
            continue
        autoscales = cluster_of(subject).autoscaling
        gpus = sum(
            (ray_resources(group).get("GPU") or 0) * group_size(group, autoscales).most
            for group in ray_groups(subject)
        )
        if 0 < gpus < ranks:
            message = (
                f"The parallel sizes ask for {ranks} GPUs, and the cluster has at most {gpus}."
            )
            yield warning(sizes[0], message, "Add workers, or lower the parallelism.")


def leader_worker_faults(server: VllmContainer, group: Field) -> Iterator[Fault]:
    """Of a LeaderWorkerSet, whose pods serve one model together."""
    worker = group["workerTemplate"]["spec"]["containers"][0]["resources"]["limits"]
    size, each = group["size"].integer() or 1, worker[server.gpu_resource or GPU].quantity()
    total, engine = (server.gpus or 0) + (size - 1) * (each or 0), server.engine
    if each and server.local_ranks is None and engine.least_ranks > total:
        yield error(
            engine.where("tensor_parallel_size"),
            f"{engine.name} needs {engine.least_ranks} GPUs ({engine.product()}), and a group of "
            f"size {size} has {total}.",
            "Raise size, or lower the parallelism.",
        )
