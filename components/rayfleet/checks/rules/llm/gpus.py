"""An engine's ranks against its GPUs, and the memory that they share."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.llm_groups import too_few_gpus
from rayfleet.checks.model.accessors import known, mapping, name_of
from rayfleet.checks.model.llm.containers import SERVING_KINDS, VllmContainer, vllm_containers
from rayfleet.checks.model.llm.engine import (
    PARALLEL_SIZES,
    UTILIZATION,
)
from rayfleet.checks.model.llm.engines import (
    engines_of,
    own_engines,
    served_models,
)
from rayfleet.checks.model.llm.ray_serve import ServedModel
from rayfleet.checks.model.llm.weights import (
    architecture_of,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.quantity import GI
from rayfleet.wording import counted, listed

_TENSOR = PARALLEL_SIZES[0]


@rule("llm/parallelism-mismatch", *SERVING_KINDS, needs_others=True)
def parallelism_mismatch(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """vLLM has one GPU of its own for each tensor, pipeline and data-parallel rank.

    In a plain pod those are the container's GPUs. Under Ray Serve LLM they are the replica's
    bundles, each of at most one GPU, and `ray_actor_options` are added to the first. The
    tensor-parallel size also divides the model's attention heads.
    """
    for server in (servers := vllm_containers(subject, scope)):
        is_alone = sum(other.process is server.process for other in servers) == 1
        yield from _in_container(server, is_alone=is_alone)
        if server.joins_ray and "RAY_ADDRESS" not in server.engine.env:
            # A StatefulSet's pods may be joined by those of another.
            is_closed = subject.kind != kinds.STATEFUL_SET
            yield from too_few_gpus(server.engine, subject, is_certain=is_closed)
    for model in served_models(subject):
        if model.is_vllm_on_gpus:
            yield from _in_bundles(model)
    for engine in own_engines(subject):
        yield from too_few_gpus(engine, subject, is_certain=False)
    for engine in engines_of(subject, scope):
        architecture, size = architecture_of(engine), engine.count(_TENSOR)
        if architecture and size and not architecture.splits_over(size):
            fitting = filter(architecture.splits_over, (1, 2, 4, 8))
            yield (warning if engine.is_guessed else error)(
                engine.where(_TENSOR),
                f"{engine.model} has {architecture.heads} attention heads and "
                f"{architecture.kv_heads} KV heads, which {engine.spelt(_TENSOR)} {size} does not "
                "divide.",
                f"Use one of {listed(fitting)}, and pipeline parallelism for further GPUs.",
            )
        elif not architecture and size and size.bit_count() > 1:
            yield warning(
                engine.where(_TENSOR),
                f"{engine.spelt(_TENSOR)} must divide the model's attention heads, and {size} "
                "divides those of few models.",
                "Use a power of 2, and pipeline parallelism for further GPUs.",
            )


def _in_container(server: VllmContainer, *, is_alone: bool) -> Iterator[Fault]:
    engine, needed, visible = server.engine, server.local_ranks, server.visible_gpus
    resource = server.gpu_resource or ""
    if needed is None or visible is None:
        return
    needs = f"{engine.name} needs {counted(needed, 'GPU')}"
    needs += f" ({engine.product(server.data_parallel_option)})"
    has = f"its limit of {resource} is {server.gpus}"
    if needed > visible:
        hidden = f"CUDA_VISIBLE_DEVICES leaves it {visible} of its {server.gpus}"
        # Under Ray, another container may have joined the pod to a cluster.
        is_local = engine.text("distributed_executor_backend") != "ray"
        # A script may choose among launches by the GPUs that it finds.
        yield (error if is_local and not server.command.is_conditional else warning)(
            engine.where(_TENSOR),
            f"{needs}, and {has if visible == server.gpus else hidden}.",
            f"Give it {counted(needed, 'GPU')}, or lower the parallelism."
            if visible == server.gpus
            else "Remove the variable: a container sees only its own GPUs, numbered from 0.",
        )
    elif needed > 1 and ("/mig-" in resource or resource.endswith(".shared")):
        yield (error if "/mig-" in resource else warning)(
            engine.where(_TENSOR),
            f"{needs}, and {resource} gives parts of GPUs, across which NCCL does not work.",
            "Ask for whole GPUs, or for one part that holds the model.",
        )
    elif needed < visible and is_alone and not any("data_par" in key for key in engine.options):
        yield warning(
            engine.where(_TENSOR),
            f"{needs}, and {has}. The others stay idle, and hold no part of the model.",
            f"Set {engine.spelt(_TENSOR)} {visible}, or ask for fewer GPUs.",
        )


def _in_bundles(model: ServedModel) -> Iterator[Fault]:
    engine, added = model.engine, model.deployment["ray_actor_options"]["num_gpus"]
    own = [(bundle.get("GPU", 0), count) for bundle, count in model.engine_bundles]
    with_gpus = sum(count for gpus, count in own if gpus)
    if (most := max(gpus for gpus, _ in own)) > 1:
        yield error(
            model.layout,
            f"A bundle of {engine.name} has {most:g} GPUs, and vLLM takes at most one in each.",
            "List one bundle for each rank, with strategy STRICT_PACK to keep them on one pod.",
        )
    elif (first := model.bundles[0][0].get("GPU", 0)) > 1:
        yield error(
            added,
            f"num_gpus {first - own[0][0]:g} is added to the engine's own GPU, so the first "
            f"bundle of {engine.name} has {first:g}, which can never run.",
            "Remove num_gpus. To share a GPU, give placement_group_config a bundle with a "
            f"fraction, and lower {UTILIZATION} to match.",
        )
    elif with_gpus < engine.least_ranks:
        yield error(
            model.layout,
            f"{engine.title} needs {engine.least_ranks} GPUs ({engine.product()}), and "
            f"placement_group_config has {counted(with_gpus, 'bundle')} with a GPU.",
            "List one bundle for each rank, or remove placement_group_config.",
        )
    elif engine.least_ranks > 1 and model.gpu_share <= 0.5:
        yield warning(
            model.layout,
            f"Ray may put two ranks of {engine.name} on one GPU, which NCCL refuses.",
            "Give each bundle a whole GPU.",
        )


@rule(
    "llm/shared-memory-too-small",
    *SERVING_KINDS,
    superseded_by=("volcano/shared-memory-too-small",),
    needs_others=True,
)
def shared_memory_too_small(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """vLLM on several GPUs of one pod has a volume at /dev/shm.

    Its ranks and NCCL talk through shared memory, of which a container gets 64 MiB. KubeRay
    mounts more in Ray's pods by itself.
    """
    for server in vllm_containers(subject, scope):
        ranks = server.local_ranks or min(server.engine.least_ranks, server.gpus or 0)
        mounts = server.container["volumeMounts"]
        if ranks < 2 or server.is_ray_node or server.pod["hostIPC"].flag():
            continue
        names = [name_of(m) for m in mounts if known(m["mountPath"]).rstrip("/") == "/dev/shm"]
        volumes = [volume for volume in server.pod["volumes"] if name_of(volume) in names]
        limits = [one["emptyDir"]["sizeLimit"] for one in volumes if mapping(one["emptyDir"])]
        small = [limit for limit in limits if (limit.quantity() or GI) <= GI // 16]
        if small or not names:
            yield warning(
                small[0] if small else mounts,
                f"{server.engine.name} runs on {ranks} GPUs with at most 64 MiB of shared memory "
                "at /dev/shm, so NCCL can fail as it starts.",
                "Mount an emptyDir with medium: Memory and a few GiB at /dev/shm.",
            )
