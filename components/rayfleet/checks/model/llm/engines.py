"""Every vLLM engine of a workload, with its GPU."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, known_texts, mapping
from rayfleet.checks.model.gpu.cards import Gpu, gpu_named, gpu_of, largest
from rayfleet.checks.model.llm.containers import vllm_containers
from rayfleet.checks.model.llm.engine import PARALLEL_SIZES, UTILIZATION, Engine
from rayfleet.checks.model.llm.ray_serve import ServedModel, is_llm_application, models_in
from rayfleet.checks.model.ray.cluster import Group, cluster_of
from rayfleet.checks.model.ray.serve_schema import applications_of
from rayfleet.checks.scope import Scope, Subject, per_subject

_SETTINGS = {
    **{name: name for name in (*PARALLEL_SIZES, UTILIZATION, "max_model_len", "dtype", "model")},
    **{name.replace("_size", "ism"): name for name in PARALLEL_SIZES},
    "quantization": "quantization",
    "model_id": "model",
}


@per_subject
def served_models(subject: Subject) -> list[ServedModel]:
    if subject.kind != kinds.RAY_SERVICE:
        return []
    return [model for application in applications_of(subject) for model in models_in(application)]


@per_subject
def own_engines(subject: Subject) -> list[Engine]:
    """Of Serve applications that start vLLM themselves, by what their settings are called."""
    engines = []
    for application in applications_of(subject) if subject.kind == kinds.RAY_SERVICE else ():
        variables, options = application["runtime_env"]["env_vars"], {}
        for holder in () if is_llm_application(application) else (variables, application["args"]):
            for key in mapping(holder):
                if name := _SETTINGS.get(str(key).lower().replace("-", "_").removeprefix("vllm_")):
                    options[name] = holder[key]
        if options.keys() & {*PARALLEL_SIZES, UTILIZATION, "max_model_len"}:
            model, env = known(options.get("model", Field(None))), known_texts(variables)
            name = f"application {known(application['name'])}".strip()
            engines.append(Engine(name, application, model, options, env, is_guessed=True))
    return engines


def engines_of(subject: Subject, scope: Scope) -> Iterator[Engine]:
    yield from (one.engine for one in vllm_containers(subject, scope))
    yield from (one.engine for one in served_models(subject) if not one.config["server_cls"])
    yield from own_engines(subject)


def engines_on_gpus(subject: Subject, scope: Scope) -> Iterator[tuple[Engine, Gpu]]:
    """Those whose GPU is known."""
    for server in vllm_containers(subject, scope):
        if server.gpus and (gpu := gpu_of(server.pod, server.container, scope)):
            yield server.engine, gpu
    for model in served_models(subject):
        if model.is_vllm_on_gpus:
            custom = model.engine_bundles[0][0].keys() - {"CPU", "GPU", "memory"}
            named, on_groups = gpu_named(model.accelerator or ""), _on(subject, custom, scope)
            is_alike = named and on_groups and named.model == on_groups.model
            if gpu := on_groups if is_alike else named or on_groups:
                yield model.engine, gpu
    for engine in own_engines(subject):
        if gpu := _on(subject, set(), scope):
            yield engine, gpu


def _on(subject: Subject, custom: set[str], scope: Scope) -> Gpu | None:
    groups = (group for group in cluster_of(subject).groups if _offers(group, custom))
    return largest(gpu_of(group.pod, group.container, scope) for group in groups)


def _offers(group: Group, custom: set[str]) -> bool:
    has_gpus = any("gpu" in str(name) or "/mig-" in str(name) for name in mapping(group.limits))
    offered = f"{group.spec['resources'].raw} {group.flags.get('resources')}".replace("\\", "")
    return has_gpus and all(f"{name}'" in offered or f'{name}"' in offered for name in custom)
