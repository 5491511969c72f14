"""Every vLLM engine of a workload, with its GPU."""

from collections.abc import Iterator
from functools import lru_cache

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.llm.containers import vllm_containers
from rayfleet.checks.model.llm.devices import Gpu, gpu_named, gpu_of, largest
from rayfleet.checks.model.llm.engine import Engine
from rayfleet.checks.model.llm.ray_serve import ServedModel, models_in
from rayfleet.checks.model.ray.cluster import Group, cluster_of
from rayfleet.checks.model.ray.serve_schema import applications_of
from rayfleet.checks.scope import Scope, Subject


@lru_cache(maxsize=4)
def served_models(subject: Subject) -> list[ServedModel]:
    if subject.kind != kinds.RAY_SERVICE:
        return []
    return [model for application in applications_of(subject) for model in models_in(application)]


def engines_of(subject: Subject) -> Iterator[Engine]:
    yield from (one.engine for one in vllm_containers(subject))
    yield from (one.engine for one in served_models(subject) if not one.config["server_cls"])


def engines_on_gpus(subject: Subject, scope: Scope) -> Iterator[tuple[Engine, Gpu]]:
    """Those whose GPU is known."""
    for server in vllm_containers(subject):
        if server.gpus and (gpu := gpu_of(server.pod, server.container, scope)):
            yield server.engine, gpu
    for model in served_models(subject):
        if model.is_vllm_on_gpus:
            groups = (group for group in cluster_of(subject).groups if _may_run(model, group))
            on_groups = largest(gpu_of(group.pod, group.container, scope) for group in groups)
            if gpu := gpu_named(model.accelerator or "") or on_groups:
                yield model.engine, gpu


def _may_run(model: ServedModel, group: Group) -> bool:
    has_gpus = any("gpu" in str(name) or "/mig-" in str(name) for name in mapping(group.limits))
    custom = model.engine_bundles[0][0].keys() - {"CPU", "GPU", "memory"}
    offered = f"{group.spec['resources'].raw} {group.flags.get('resources')}"
    return has_gpus and all(f"{name}'" in offered or f'{name}"' in offered for name in custom)
