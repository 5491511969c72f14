"""Where an engine gets its model from, and what it takes of the pod's memory and disk."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.accessors import find_one, items, known, name_of
from rayfleet.checks.model.kubernetes.commands import processes_of
from rayfleet.checks.model.llm.containers import SERVING_KINDS, VllmContainer, vllm_containers
from rayfleet.checks.model.llm.engines import served_models
from rayfleet.checks.model.llm.weights import download_size
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.images import ray_image
from rayfleet.checks.model.scripts import ANY_NAME
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.quantity import GI

_GATED = re.compile(r"meta-llama/|google/gemma-[23]")
_TOKENS = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH")
_OTHER_SOURCES = ("HF_HOME", "HF_ENDPOINT", "HF_HUB_CACHE", "VLLM_USE_MODELSCOPE", ANY_NAME)
_MAY_MOVE_CACHE = {"HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME", "VLLM_USE_MODELSCOPE", ANY_NAME}
_FOR_MODELS = re.compile(r"model|hugging|\bhf\b")
_REPOSITORY = re.compile(r"[\w.-]+/[\w.-]+")
_SMALLEST_MEMORY = 2 * GI


@rule("llm/model-out-of-reach", *SERVING_KINDS, needs_others=True)
def model_out_of_reach(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An engine can get its model: a path is on a volume, and a download has a token."""
    for server in vllm_containers(subject, scope):
        engine, container = server.engine, server.container
        mounts = {known(mount["mountPath"]) for mount in items(container["volumeMounts"])}
        has_files = mounts - {"/dev/shm"} or len(server.process.commands) > 1
        if engine.model.startswith("/"):
            yield from _path(server)
        elif _REPOSITORY.fullmatch(engine.model):
            has_token = engine.env.keys() & {*_TOKENS, *_OTHER_SOURCES} or engine.text("hf_token")
            is_offline = engine.env.get("HF_HUB_OFFLINE", "").lower() in ("1", "true")
            if is_offline and server.is_official and not has_files:
                message = f"With HF_HUB_OFFLINE and no volume, {engine.name} has no {engine.model}."
                yield error(container["env"], message, "Mount the cache, or go online.")
            elif _GATED.match(engine.model) and not (has_token or has_files):
                message = f"{engine.model} is gated, and {engine.name} has no token to download it."
                yield warning(container["env"], message, "Set HF_TOKEN from a Secret.")
    for model in (one for one in served_models(subject) if not one.config["server_cls"]):
        engine, groups = model.engine, cluster_of(subject).groups
        loading = model.config["model_loading_config"]
        names = {*engine.env, *(name for group in groups for name in group.env)}
        may_have_it = any(g.container["envFrom"] or g.container["volumeMounts"] for g in groups)
        if _GATED.match(engine.model) and not (may_have_it or names & {*_TOKENS, *_OTHER_SOURCES}):
            message = f"{engine.model} is gated, and no group has a token to download it."
            yield warning(model.config, message, "Set HF_TOKEN from a Secret.")
        elif engine.model.startswith("/") and _is_nowhere(engine.model, subject, scope):
            message = f"{engine.title} loads {engine.model}, and no group mounts a volume there."
            yield error(loading, message, "Mount it in the groups that have GPUs.")
        elif model.id and not (loading["model_source"] or re.search(r"[/$]", model.id)):
            message = f"Without model_source, Ray looks for {model.id} on Hugging Face."
            yield warning(loading, message, "Set model_source.")


def _is_nowhere(path: str, subject: Subject, scope: Scope) -> bool:
    """Ray's own images hold no model."""
    return all(
        ray_image(one.container)
        and not (one.argv or one.container["lifecycle"]["postStart"])
        and one.mount_of(path) is None
        for one in processes_of(subject, scope)
        if one.pod.is_ray_container(one.container)
    )


def _path(server: VllmContainer) -> Iterator[Fault]:
    process, engine = server.process, server.engine
    # A script, an init container or a webhook may put the files there.
    may_be_filled = len(process.commands) > 1 or server.pod["initContainers"]
    if not server.is_official or may_be_filled or engine.model.startswith("/mnt/models"):
        return
    if process.mount_of(engine.model) is None:
        message = f"{engine.name} loads {engine.model}, and no volume is mounted there."
        yield warning(engine.where("model"), message, "Make the path and the mountPath agree.")
    elif process.volume_of(engine.model)["emptyDir"] and not server.pod["containers"][1]:
        message = f"{engine.model} is on an emptyDir, which nothing fills."
        yield warning(engine.where("model"), message, "Download it in an init container.")


@rule("llm/no-room-for-model", *SERVING_KINDS, needs_others=True)
def no_room_for_model(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The volume or disk that a model is downloaded to holds it.

    A pod whose emptyDir or disk outgrows its limit is evicted, and its successor starts the
    download again. So does one whose claim is mounted beside the cache.
    """
    for server in vllm_containers(subject, scope):
        if _REPOSITORY.fullmatch(server.engine.model) and "HF_HUB_OFFLINE" not in server.engine.env:
            yield from _room(server, scope)


def _room(server: VllmContainer, scope: Scope) -> Iterator[Fault]:
    engine, size = server.engine, download_size(server.engine)
    home = engine.env.get("HF_HOME") or f"{engine.env.get('HOME', '/root')}/.cache/huggingface"
    folder = known(engine.where("download_dir")) if "download_dir" in engine.options else ""
    folder = folder or engine.env.get("HF_HUB_CACHE") or f"{home}/hub"
    if not (server.is_official and folder.startswith("/") and "$" not in folder):
        return
    if server.process.mount_of(folder) is None and not _MAY_MOVE_CACHE & engine.env.keys():
        for mount in items(server.container["volumeMounts"]):
            path = known(mount["mountPath"])
            is_meant = _FOR_MODELS.search(f"{name_of(mount)} {path}") and folder not in path
            is_unused = path not in f"{server.process.argv} {engine.env}"
            if is_meant and is_unused and server.process.volume_of(path)["persistentVolumeClaim"]:
                message = f"{engine.model} goes to {folder}, so each start downloads it again."
                yield warning(mount["mountPath"], message, f"Set HF_HOME to {path}.")
    if not size:
        return
    volume, limits = server.process.volume_of(folder), server.container["resources"]["limits"]
    name = known(volume["persistentVolumeClaim"]["claimName"])
    claim = find_one(scope, "PersistentVolumeClaim", name, server.process.subject.namespace)
    bounds = [volume["emptyDir"]["sizeLimit"]]
    if volume["emptyDir"] or not volume:
        is_in_memory = volume["emptyDir"]["medium"].raw == "Memory"
        bounds.append(limits["memory" if is_in_memory else "ephemeral-storage"])
    takes = f"{engine.model} takes {size / GI:.0f} GiB in {folder}"
    for at in (at for at in bounds if (at.quantity() or size) < size):
        message = f"{takes}, and {at.path[-1]} is {at.raw}, so the pod is ended as it downloads."
        yield warning(at, message, "Raise it, or mount a claim there.")
    asked = claim.body["spec"]["resources"]["requests"]["storage"] if claim else None
    if asked and (asked.quantity() or size) < size:
        yield warning(volume, f"{takes}, and {claim} asks for {asked.raw} of storage.", "Raise it.")


@rule("llm/host-memory-exceeded", *SERVING_KINDS, needs_others=True)
def host_memory_exceeded(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """What vLLM is told to keep in the host's memory fits in its container's limit.

    Each rank takes `--cpu-offload-gb` and `--swap-space` for itself. Python, PyTorch and CUDA
    need more than 2 GiB beside that.
    """
    for server in vllm_containers(subject, scope):
        engine, at = server.engine, server.container["resources"]["limits"]["memory"]
        ranks, limit = server.local_ranks or 1, at.quantity()
        parts = {
            f"{engine.spelt(option)} x {ranks}": (engine.number(option) or 0) * ranks
            for option in ("cpu_offload_gb", "swap_space")
        }
        for name in ("VLLM_CPU_KVCACHE_SPACE", "LMCACHE_MAX_LOCAL_CPU_SIZE"):
            parts[name] = (
                float(n[0]) if (n := re.match(r"\d{1,6}", engine.env.get(name, ""))) else 0
            )
        if limit and (gib := sum(parts.values())) * GI >= limit:
            named = " + ".join(name for name, amount in parts.items() if amount)
            message = f"{engine.name} takes {gib:g} GiB ({named}), and its limit is {at.raw}."
            yield warning(at, message, "Raise the memory limit, or lower the option.")
        elif limit and limit <= _SMALLEST_MEMORY and server.is_official:
            message = f"{engine.name} is likely to be OOMKilled in {at.raw} as it starts."
            yield warning(at, message, "Give it a memory limit of 8Gi or more.")
