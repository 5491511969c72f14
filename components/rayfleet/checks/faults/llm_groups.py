"""Faults of an engine that several rules report."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rayfleet.checks import kinds
from rayfleet.checks.fit.ray_nodes import group_size, ray_resources
from rayfleet.checks.model.accessors import minimum_pods, pods_of
from rayfleet.checks.model.llm.containers import gpus_of
from rayfleet.checks.model.llm.engine import PARALLEL_SIZES, Engine
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.checks.scope import Subject
from rayfleet.checks.templates import ray_groups
from rayfleet.finding import Severity

_TENSOR = PARALLEL_SIZES[0]
_JOBS = (*kinds.VOLCANO_JOB_KINDS, "kubeflow.org/PyTorchJob", "batch/Job")


def pods_and_gpus(subject: Subject) -> tuple[int, int] | None:
    """Of the pods that serve one model together, at their most."""
    if subject.kind in kinds.RAY_KINDS:
        autoscales = cluster_of(subject).autoscaling
        counts = [
            (group_size(group, autoscales).most, ray_resources(group).get("GPU", 0))
            for group in ray_groups(subject)
        ]
    else:
        pods = [pod for pod in pods_of(subject) if pod.containers]
        sizes = [minimum_pods(subject, pod.template) for pod in pods]
        if group := subject.body["spec"]["leaderWorkerTemplate"]:
            size = group["size"].integer() or 1
            sizes = [1, size - 1] if len(pods) == 2 else [size]
        elif subject.kind not in (*_JOBS, kinds.STATEFUL_SET):
            return None
        counts = [(n, sum(map(gpus_of, p.containers))) for n, p in zip(sizes, pods, strict=False)]
    if any(gpus is None for _, gpus in counts):
        return None
    return sum(n for n, _ in counts), sum(n * int(gpus or 0) for n, gpus in counts)


def too_few_gpus(engine: Engine, subject: Subject, *, is_certain: bool) -> Iterator[Fault]:
    pods, gpus = pods_and_gpus(subject) or (0, 0)
    if 0 < gpus < engine.least_ranks:
        yield (error if is_certain else warning)(
            engine.where(_TENSOR),
            f"{engine.title} needs {engine.least_ranks} GPUs ({engine.product()}), and a group of "
            f"size {pods} has {gpus}.",
            "Add pods, or lower the parallelism.",
        )


def hedged(faults: Iterable[Fault], *, is_certain: bool) -> Iterator[Fault]:
    return (one if is_certain else replace(one, severity=Severity.WARNING) for one in faults)
