"""A model's weights and KV cache, against the memory of its GPUs."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rayfleet.checks.faults.llm_groups import hedged
from rayfleet.checks.fit.demands import serve_replicas
from rayfleet.checks.model.accessors import minimum_pods
from rayfleet.checks.model.gpu.cards import Gpu
from rayfleet.checks.model.gpu.plugin_config import shares_gpus
from rayfleet.checks.model.llm.containers import SERVING_KINDS, VllmContainer, vllm_containers
from rayfleet.checks.model.llm.engine import (
    DEFAULT_UTILIZATION,
    PARALLEL_SIZES,
    UTILIZATION,
    Engine,
)
from rayfleet.checks.model.llm.engines import (
    engines_on_gpus,
    served_models,
)
from rayfleet.checks.model.llm.weights import (
    UNKNOWN_LENGTH,
    architecture_of,
    cache_bytes_per_token,
    is_unquantized,
    weights_of,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.quantity import GI, GPU

_TENSOR = PARALLEL_SIZES[0]


@rule("llm/gpu-memory-exceeded", *SERVING_KINDS, needs_others=True)
def gpu_memory_exceeded(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A model's weights, and the KV cache of its longest request, fit in what vLLM takes of a GPU.

    That is `gpu_memory_utilization` of the whole card, also where the engine was given a fraction
    or a time slice of it. The GPU is known from the pools, a node selector or `accelerator_type`.
    A model that is known only by its name gets a warning. So does one that fits only some of its
    GPUs, unless Karpenter buys a smaller one first.
    """
    for engine, gpu in engines_on_gpus(subject, scope):
        faults = [*hedged(_model_on(engine, gpu), is_certain=not engine.is_guessed)]
        on_smallest = _model_on(engine, gpu.smallest) if gpu.smallest and not faults else ()
        why = "Karpenter buys that type first" if gpu.buys_smallest else "A pod may land on one"
        yield from faults or hedged(
            (replace(one, message=f"{one.message} {why}.") for one in on_smallest),
            is_certain=gpu.buys_smallest and not engine.is_guessed,
        )
    sharing = [m for m in served_models(subject) if m.is_vllm_on_gpus and m.gpu_share < 1]
    shares = [(model.engine, model.gpu_share) for model in sharing]
    if sum(serve_replicas(model.scaling)[1] for model in sharing) < 2:
        shares = []
    for server in (servers := vllm_containers(subject, scope)):
        if (count := _engines_on_its_gpu(server, servers, scope)) > 1:
            shares.append((server.engine, 1 / count))
    for engine, share in shares:
        if (taken := engine.number(UTILIZATION, DEFAULT_UTILIZATION) or 0) > share:
            yield warning(
                engine.where(UTILIZATION),
                f"{engine.title} shares its GPU, and takes {taken:g} of the whole card's "
                "memory. The next engine there runs out of memory as it starts.",
                f"Set {engine.spelt(UTILIZATION)} below {share:g}.",
            )


def _engines_on_its_gpu(server: VllmContainer, servers: list[VllmContainer], scope: Scope) -> int:
    """The fewest, where it is shared at all."""
    if (server.gpu_resource or "").endswith(".shared"):
        return 2
    replicas = minimum_pods(server.process.subject, server.process.pod.template)
    if server.gpu_resource == GPU and replicas > 1 and scope.derived(shares_gpus):
        return 2
    beside = [
        other.engine.number(UTILIZATION, DEFAULT_UTILIZATION) or 0
        for other in servers
        if other.process is server.process and not other.command.is_conditional
    ]
    return len(beside) if server.gpus == 1 and sum(beside) > 1 else 1


def _model_on(engine: Engine, gpu: Gpu) -> Iterator[Fault]:
    weights, ranks = weights_of(engine), engine.ranks
    share = engine.number(UTILIZATION, DEFAULT_UTILIZATION)
    # The experts of a model, and so most of its weights, are spread over its data-parallel ranks.
    copies = engine.count("data_parallel_size")
    is_spread = copies != 1 and _has_experts(engine)
    if not (weights and ranks and share and 0 < share <= 1) or is_spread:
        return
    report = error if is_unquantized(engine) and gpu.is_certain else warning
    room = gpu.memory * ranks * share
    has = (
        f"{room / GI:.1f} GiB ({ranks} x {gpu.model} of {gpu.memory / GI:.1f} GiB x "
        f"{engine.spelt(UTILIZATION)} {share:g})"
    )
    if weights.size > room:
        yield report(
            engine.where(_TENSOR),
            f"The weights of {engine.model} take {weights.size / GI:.1f} GiB "
            f"({weights.billions:g} billion x {weights.bytes_each:g} bytes"
            f"{'' if weights.is_certain else ', by its name'}), and {engine.name} has {has}.",
            f"Raise {engine.spelt(_TENSOR)}, or use larger GPUs or a quantized model.",
        )
    elif architecture := architecture_of(engine):
        length = engine.number("max_model_len", architecture.context) or 0
        most = int((room - weights.size) // cache_bytes_per_token(engine, architecture))
        is_sized = any("kv_cache_memory" in key or "blocks" in key for key in engine.options)
        if UNKNOWN_LENGTH > length > most and not is_sized:
            yield report(
                engine.where("max_model_len"),
                f"{engine.title} has {has}. Beside {weights.size / GI:.1f} GiB of weights "
                f"that holds the KV cache of at most {most:,} tokens, and a request may have "
                f"{length:,.0f}. vLLM refuses to start.",
                f"Set {engine.spelt('max_model_len')} well below {most}, or add GPUs.",
            )


def _has_experts(engine: Engine) -> bool:
    is_named = re.search(r"(?i)a\d+b|\dx\d|deepseek|oss|moe|\d+e\b", engine.model)
    return "enable_expert_parallel" in engine.options or bool(is_named)
