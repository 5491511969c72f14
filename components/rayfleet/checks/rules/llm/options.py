"""An engine's options, against vLLM's release, the model and the GPU."""

import re
from collections.abc import Iterator

from rayfleet.checks.faults.llm_groups import hedged
from rayfleet.checks.model.accessors import mapping, repeats
from rayfleet.checks.model.gpu.cards import AMPERE
from rayfleet.checks.model.llm.containers import SERVING_KINDS
from rayfleet.checks.model.llm.engine import PARALLEL_SIZES, UTILIZATION, Engine
from rayfleet.checks.model.llm.engines import engines_of, engines_on_gpus, served_models
from rayfleet.checks.model.llm.options import CHOICES, JSON_ONLY_SINCE
from rayfleet.checks.model.llm.ray_serve import CONFIG_KEYS, OLDER_LAYOUT_KEYS, ServedModel
from rayfleet.checks.model.llm.weights import architecture_of, is_unquantized
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import choices, shown

_PLACEHOLDER = re.compile(r"[$<{]|^[A-Z_]{4,}$")
_MAY_BE_JSON = re.compile(r'^\{\s*["}]|^None$|[$<]|\{\{|^[A-Z_]{4,}$')
_SET_ELSEWHERE = {
    ("engine_kwargs", "model"): "model_loading_config",
    ("engine_kwargs", "served_model_name"): "model_loading_config",
    ("deployment_config", "placement_group_bundles"): "placement_group_config",
    ("deployment_config", "placement_group_strategy"): "placement_group_config",
}
_DTYPES = ("auto", "half", "float16", "bfloat16", "float", "float32")
_NEEDED_BY = {
    "enable_auto_tool_choice": "tool_call_parser",
    "enable_log_outputs": "enable_log_requests",
    "enable_eplb": "enable_expert_parallel",
}
_AT_MOST = {
    "data_parallel_size_local": "data_parallel_size",
    "max_num_seqs": "max_num_batched_tokens",
}
_NO_FLOAT16 = re.compile(r"(?i)\bgemma-?[23]\b")
_RAY_ACCELERATOR = re.compile(r"(?i)nvidia|tesla|^[a-z]\d+[a-z]?-\d+gb$|^(?-i:[a-z]\d+[a-z]?)$")


@rule("llm/invalid-option", *SERVING_KINDS, needs_others=True)
def invalid_option(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """vLLM's options, and an LLMConfig of Ray Serve LLM, are ones that they accept.

    Nothing checks them before the engine starts, on its GPUs. The context length is within the
    model's own, and bfloat16 needs a newer GPU than a T4 or V100.
    """
    for engine in engines_of(subject, scope):
        yield from hedged(
            (*_spelling(engine), *_values(engine), *_json_flags(engine), *_combinations(engine)),
            is_certain=not engine.is_guessed,
        )
    for engine, gpu in engines_on_gpus(subject, scope):
        if engine.text("dtype") == "bfloat16" and (gpu.capability or AMPERE) < AMPERE:
            message = f"{engine.spelt('dtype')} is bfloat16, which a {gpu.model} does not have."
            yield from hedged(
                [error(engine.where("dtype"), message, "Use float16.")],
                is_certain=not engine.is_guessed,
            )
    for model in served_models(subject):
        yield from _config(model)
    listed = (model for model in served_models(subject) if "llm_configs" in model.config.path)
    for model in repeats(listed, lambda one: one.id and (one.application.path, one.id)):
        message = f"Two models of one application have the model_id {shown(model.id)}."
        yield error(model.config["model_loading_config"], message, "Give each its own.")


def _spelling(engine: Engine) -> Iterator[Fault]:
    for option, at in engine.options.items():
        if engine.has_flags and re.match(r"-?\w+ ", option):
            message = f"{engine.name} gets {shown(engine.spelt(option))} as one argument."
            yield error(at, message, "Make the flag and its value two items, or join them with =.")
        elif not engine.has_flags and "-" in option:
            fix = f"Write {option.lstrip('-').replace('-', '_')}."
            yield error(at, f"vLLM has no engine argument {shown(option)}.", fix)


def _values(engine: Engine) -> Iterator[Fault]:
    def refused(option: str, fix: str) -> Iterator[Fault]:
        at = engine.options.get(option)
        if at is not None and not _PLACEHOLDER.search(str(at.raw)):
            yield error(at, f"{engine.spelt(option)} of {engine.name} is {shown(at.raw)}.", fix)

    is_typed = not (engine.has_flags or engine.is_guessed)
    for option in PARALLEL_SIZES:
        if (is_typed and type(engine.where(option).raw) is str) or engine.count(option) is None:
            yield from refused(option, "Use a whole number of 1 or more.")
    if not 0 < (share := engine.number(UTILIZATION) or 0) <= 1:
        yield from refused(UTILIZATION, "Use a fraction above 0 and up to 1, such as 0.9.")
    elif share >= 0.98:
        message = (
            f"{engine.spelt(UTILIZATION)} {share:g} is more than CUDA leaves free on most GPUs."
        )
        yield warning(engine.where(UTILIZATION), message, "Use 0.95 or less.")
    if (dtype := engine.text("dtype")) not in _DTYPES:
        yield from refused("dtype", choices(dtype, _DTYPES))
    elif dtype in ("half", "float16") and _NO_FLOAT16.search(engine.model):
        message = f"{engine.model} is unstable in float16, which recent releases refuse for it."
        yield warning(engine.where("dtype"), message, "Use bfloat16 or float32.")
    has_plugin = any(option.endswith("_plugin") for option in engine.options)
    for option, values in () if has_plugin else CHOICES.items():
        if (value := str(engine.where(option).raw)) not in values:
            # Another build may have more.
            yield from hedged(refused(option, choices(value, values)), is_certain=False)
    if re.fullmatch(r"(?i)\w[\w.-]*/[\w.-]+-gguf", engine.model):
        message = f"{engine.model} holds several GGUF files and no config.json."
        yield warning(engine.at, message, "Name one file or quantization of it.")
    architecture, length = architecture_of(engine), engine.number("max_model_len") or 0
    is_allowed = "VLLM_ALLOW_LONG_MAX_MODEL_LEN" in engine.env or not engine.is_complete
    if architecture and length > architecture.context and not is_allowed:
        yield from refused("max_model_len", f"{engine.model} takes at most {architecture.context}.")


def _json_flags(engine: Engine) -> Iterator[Fault]:
    # In a file given by --config the values are YAML.
    if not engine.has_flags or "config" in engine.options:
        return
    for option, since in JSON_ONLY_SINCE.items():
        at = engine.options.get(option)
        if at is None or not (engine.is_latest or (engine.version or ()) >= since):
            continue
        value = str(at.raw).strip()
        if value and not _MAY_BE_JSON.search(value):
            yield (error if engine.version else warning)(
                at,
                f"{engine.spelt(option)} takes a JSON object, and gets {shown(value)}.",
                """Write it like {"key": 1}, and in a shell line put single quotes around that.""",
            )


def _combinations(engine: Engine) -> Iterator[Fault]:
    options, spelt = engine.options, engine.spelt
    for option, needed in _NEEDED_BY.items():
        if engine.has_flags and engine.is_complete and option in options and needed not in options:
            message = f"vLLM refuses {spelt(option)} without {spelt(needed)}."
            yield error(options[option], message, "Add it.")
    if engine.is_complete and "lora_modules" in options and "enable_lora" not in options:
        message = f"vLLM loads no {spelt('lora_modules')} without {spelt('enable_lora')}."
        yield warning(options["lora_modules"], message, "Add it.")
    is_whole = "no_enable_chunked_prefill" in options
    is_whole |= engine.text("enable_chunked_prefill") == "false"
    bounds = _AT_MOST | ({"max_model_len": "max_num_batched_tokens"} if is_whole else {})
    for option, bound in bounds.items():
        if (most := engine.number(bound)) and most < (least := engine.number(option) or 0):
            message = f"vLLM refuses {spelt(bound)} below {spelt(option)}, {least:g}."
            yield error(options[bound], message, "Raise it.")
    if (method := engine.text("quantization")).startswith(("awq", "gptq")) and is_unquantized(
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
    if _RAY_ACCELERATOR.search(model.accelerator or ""):
        message = f"Ray Serve LLM has no accelerator_type {shown(model.accelerator)}."
        yield error(config["accelerator_type"], message, "Write it like L4, A10G or A100-80G.")
    if model.engines_per_replica < (model.engine.count("data_parallel_size") or 1):
        at = model.engine.where("data_parallel_size")
        message = "Under this builder a replica gets the GPUs of one data-parallel rank only."
        yield warning(at, message, "Use ray.serve.llm:build_dp_openai_app, or more replicas.")
