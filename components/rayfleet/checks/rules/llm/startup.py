"""What keeps an engine from starting on any number of GPUs: options, images and probes."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import items, known, known_texts, mapping, repeats, script_of
from rayfleet.checks.model.llm.containers import DEFAULT_PORT, VllmContainer, vllm_containers
from rayfleet.checks.model.llm.engine import PARALLEL_SIZES, UTILIZATION, Engine
from rayfleet.checks.model.llm.engines import engines_of, engines_on_gpus, served_models
from rayfleet.checks.model.llm.ray_serve import (
    CONFIG_KEYS,
    LLM_MODULE,
    OLDER_LAYOUT_KEYS,
    ServedModel,
    is_llm_application,
)
from rayfleet.checks.model.llm.weights import architecture_of
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.serve_schema import applications_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.images import ImageRef
from rayfleet.spec.problems import choices, nearest, shown

_PLACEHOLDER = re.compile(r"[$<{]")
_PLAIN_RAY = re.compile(r"(.*/)?(rayproject|anyscale)/ray(-ml)?")
_INSTALLERS = ("pip", "uv", "conda", "py_executable", "image_uri", "container")
_SET_ELSEWHERE = {
    ("engine_kwargs", "model"): "model_loading_config",
    ("engine_kwargs", "served_model_name"): "model_loading_config",
    ("deployment_config", "placement_group_bundles"): "placement_group_config",
    ("deployment_config", "placement_group_strategy"): "placement_group_config",
}
_COMMON_OPTIONS = (
    *PARALLEL_SIZES, UTILIZATION, "max_model_len", "max_num_seqs", "max_num_batched_tokens",
    "served_model_name", "trust_remote_code", "enforce_eager", "quantization", "kv_cache_dtype",
    "enable_prefix_caching", "enable_chunked_prefill", "enable_auto_tool_choice", "download_dir",
    "tool_call_parser", "distributed_executor_backend",
)  # fmt: skip
_DTYPES = ("auto", "half", "float16", "bfloat16", "float", "float32")
_NEEDED_BY = {
    "enable_auto_tool_choice": "tool_call_parser",
    "enable_log_outputs": "enable_log_requests",
}
_QUICKEST_START_SECONDS = 60


@rule("llm/invalid-option", *WORKLOAD_KINDS, needs_others=True)
def invalid_option(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """vLLM's options, and an LLMConfig of Ray Serve LLM, are ones that they accept.

    Nothing checks them before the engine starts, on its GPUs. The context length is within the
    model's own, and bfloat16 needs a newer GPU than a T4 or V100. Options differ between releases,
    so an unknown one is reported only if it is nearly a common one.
    """
    for engine in engines_of(subject):
        yield from _options(engine)
        yield from _combinations(engine)
    for engine, gpu in engines_on_gpus(subject, scope):
        if engine.text("dtype") == "bfloat16" and not gpu.has_bfloat16:
            message = f"{engine.spelt('dtype')} is bfloat16, which a {gpu.model} does not have."
            yield error(engine.where("dtype"), message, "Use float16.")
    for model in served_models(subject):
        yield from _config(model)
    listed = (model for model in served_models(subject) if "llm_configs" in model.config.path)
    for model in repeats(listed, lambda one: one.id and (one.application.path, one.id)):
        message = f"Two models of one application have the model_id {shown(model.id)}."
        yield error(model.config["model_loading_config"], message, "Give each its own.")


def _options(engine: Engine) -> Iterator[Fault]:
    def refused(option: str, fix: str) -> Iterator[Fault]:
        if option in engine.options and not _PLACEHOLDER.search(engine.text(option)):
            at = engine.options[option]
            yield error(at, f"{engine.spelt(option)} of {engine.name} is {shown(at.raw)}.", fix)

    for option in PARALLEL_SIZES:
        is_quoted = not engine.has_flags and type(engine.where(option).raw) is str
        if is_quoted or engine.count(option) is None:
            yield from refused(option, "Use a whole number of 1 or more.")
    if not 0 < (engine.number(UTILIZATION) or 0) <= 1:
        yield from refused(UTILIZATION, "Use a fraction above 0 and up to 1, such as 0.9.")
    for option, at in engine.options.items():
        if engine.has_flags and re.match(r"\w+ ", option):
            message = f"{engine.name} gets {shown(engine.spelt(option))} as one argument."
            yield error(at, message, "Make the flag and its value two items, or join them with =.")
        elif not engine.has_flags and "-" in option:
            fix = f"Write {option.lstrip('-').replace('-', '_')}."
            yield error(at, f"vLLM has no engine argument {shown(option)}.", fix)
    architecture, length = architecture_of(engine), engine.number("max_model_len") or 0
    if architecture and length > architecture.context:
        yield from (
            ()
            if "VLLM_ALLOW_LONG_MAX_MODEL_LEN" in engine.env
            else refused("max_model_len", f"{engine.model} takes at most {architecture.context}.")
        )


def _combinations(engine: Engine) -> Iterator[Fault]:
    options, spelt = engine.options, engine.spelt
    for option in options.keys() - _COMMON_OPTIONS:
        meant = nearest(option, _COMMON_OPTIONS, 0.87) if option.isidentifier() else None
        # A flag may be cut short, or turned off by a prefix.
        is_variant = engine.has_flags and meant and meant.startswith(option)
        if meant and not is_variant and not option.startswith(("no_", "disable_", "mm_", "mamba_")):
            message = f"vLLM has no {spelt(option)}."
            yield warning(options[option], message, f"Did you mean {spelt(meant)}?")
    dtype = engine.text("dtype")
    if dtype and dtype not in _DTYPES and not _PLACEHOLDER.search(dtype):
        yield error(options["dtype"], f"vLLM has no dtype {shown(dtype)}.", choices(dtype, _DTYPES))
    for option, needed in _NEEDED_BY.items():
        if engine.has_flags and engine.is_complete and option in options and needed not in options:
            message = f"vLLM refuses {spelt(option)} without {spelt(needed)}."
            yield error(options[option], message, "Add it.")
    is_whole = "no_enable_chunked_prefill" in options
    is_whole |= engine.text("enable_chunked_prefill") == "false"
    batch = engine.number("max_num_batched_tokens")
    for option in ("max_num_seqs", *(["max_model_len"] if is_whole else [])):
        if batch and batch < (least := engine.number(option) or 0):
            yield error(
                options["max_num_batched_tokens"],
                f"vLLM refuses {spelt('max_num_batched_tokens')} below {spelt(option)}, {least:g}.",
                "Raise it.",
            )
    if (method := engine.text("quantization")).startswith(("awq", "gptq")) and architecture_of(
        engine
    ):
        message = f"{method} loads weights that are quantized already, and {engine.model} is not."
        yield error(options["quantization"], message, "Name a quantized model, or use fp8.")


def _config(model: ServedModel) -> Iterator[Fault]:
    config = model.config
    for key in mapping(config).keys() - {*CONFIG_KEYS, *OLDER_LAYOUT_KEYS}:
        is_engines = key in (*PARALLEL_SIZES, UTILIZATION, "max_model_len")
        fix = "Move it under engine_kwargs." if is_engines else choices(str(key), CONFIG_KEYS)
        yield error(config[key], f"Ray Serve LLM refuses {shown(key)} in a model.", fix)
    if not config["model_loading_config"]["model_id"]:
        message = "A model has no model_loading_config.model_id."
        yield error(config, message, "Give the name by which requests ask for it.")
    for (section, key), home in _SET_ELSEWHERE.items():
        if config[section][key] and not config["server_cls"]:
            yield error(config[section][key], f"Ray refuses {key} in {section}.", f"Use {home}.")
    backend = config["engine_kwargs"]["distributed_executor_backend"]
    if model.is_vllm_on_gpus and backend and backend.raw != "ray":
        yield error(backend, "On GPUs, Ray Serve LLM takes only the backend ray.", "Remove it.")
    if model.layout.raw and bool(model.layout["bundles"]) == bool(
        model.layout["bundle_per_worker"]
    ):
        message = "placement_group_config needs either bundles or bundle_per_worker."
        yield error(model.layout, message, "Give one of them.")


@rule("llm/engine-not-in-image", kinds.RAY_SERVICE)
def engine_not_in_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An application of Ray Serve LLM runs on an image that has vLLM.

    `rayproject/ray` has none, so the application fails as it is imported. That can happen on any
    pod, the head too.
    """
    for application in filter(is_llm_application, applications_of(subject)):
        if any(application["runtime_env"][key] for key in _INSTALLERS):
            continue
        groups = cluster_of(subject).groups
        lacking = [
            group
            for group in groups
            if _PLAIN_RAY.fullmatch(ImageRef.parse(known(group.container["image"])).name)
            and "install" not in f"{script_of(group.container)} {group.container['lifecycle'].raw}"
        ]
        for group in lacking[:1]:
            yield (error if len(lacking) == len(groups) else warning)(
                group.container["image"],
                f"{group.container['image'].raw} has no vLLM, which {LLM_MODULE} imports.",
                "Use rayproject/ray-llm in every group. In a stack file, `llm` chooses it.",
            )
        return


@rule("llm/server-cannot-start", *WORKLOAD_KINDS, needs_others=True)
def server_cannot_start(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Kubernetes lets vLLM's server start: no probe ends it early, and no Service sets its port.

    The server opens its port only after the model has loaded, which takes minutes. A Service named
    `vllm` gives every pod of its namespace the variable VLLM_PORT, as an address.
    """
    for server in vllm_containers(subject):
        container, name = server.container, server.engine.name
        probe = container["startupProbe"] or container["livenessProbe"]
        period, failures = probe["periodSeconds"].integer(), probe["failureThreshold"].integer()
        seconds = (probe["initialDelaySeconds"].integer() or 0) + (period or 10) * (failures or 3)
        if (probe["httpGet"] or probe["tcpSocket"]) and seconds <= _QUICKEST_START_SECONDS:
            yield warning(
                probe,
                f"{probe.path[-1]} restarts {name} after {seconds} s, while it still loads.",
                "Give a startupProbe whose failureThreshold x periodSeconds is 10 minutes or more.",
            )
        yield from _services(server, subject, scope)
        service = scope.find("Service", "vllm", subject.namespace)
        has_links = server.pod["enableServiceLinks"].flag() is not False
        is_linked = service and has_links and service.body["spec"]["clusterIP"].raw != "None"
        if is_linked and "VLLM_PORT" not in server.engine.env:
            yield warning(
                server.pod["enableServiceLinks"],
                f"The Service vllm sets VLLM_PORT to an address, and {name} reads it as a number.",
                "Set enableServiceLinks: false, or rename the Service.",
            )


def _services(server: VllmContainer, subject: Subject, scope: Scope) -> Iterator[Fault]:
    port = server.engine.number("port", DEFAULT_PORT)
    # Where the container declares ports, other rules compare them with both sides.
    if port is None or server.container["ports"] or server.pod["containers"][1]:
        return
    labels = known_texts(subject.body["spec"]["template"]["metadata"]["labels"]).items()
    for service in scope.of_kind("Service") if labels else ():
        spec = service.body["spec"]
        selector = known_texts(spec["selector"]).items()
        targets = [(one["targetPort"] or one["port"]).raw for one in items(spec["ports"])]
        is_its = selector and selector <= labels and service.namespace == subject.namespace
        if is_its and targets and port not in targets and all(type(t) is int for t in targets):
            yield warning(
                server.engine.where("port"),
                f"{server.engine.name} listens on {port:g}, and {service} leads to {targets[0]}.",
                "Make --port and the Service's targetPort the same.",
            )
