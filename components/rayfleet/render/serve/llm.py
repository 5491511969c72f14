"""A service's `llm`, as the application, workers and variables that a user could have written."""

import math
from dataclasses import replace

from rayfleet.conventions.operators import deployment_name
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.objects import present
from rayfleet.render.patch import merged
from rayfleet.render.platform import Platform
from rayfleet.render.storage.attachments import attachments
from rayfleet.spec.freeform import DELETE
from rayfleet.spec.instance_types import instance_type, is_known_type
from rayfleet.spec.problems import Problem, SpecError, choices
from rayfleet.spec.quantity import GI
from rayfleet.spec.ray.groups import WorkerGroupSpec
from rayfleet.spec.ray.llm import LLM_APPLICATION, LlmSpec, ModelSpec
from rayfleet.spec.ray.service import RayServiceSpec, ServeApplicationSpec, ServeDeploymentSpec

LONGEST_ANSWER_SECONDS = 600
"""How long a load balancer waits for an answer that is not streamed."""

_UTILIZATION = 0.9
# What a node keeps for its DaemonSets, and the most that a pod takes for each GPU.
_SPARE_CORES, _SPARE_MEMORY = 1, 2 * GI
_MOST_CORES, _MOST_GIB = 8, 64
_CORES_WITHOUT_POOL, _GIB_WITHOUT_POOL = 4, 16


def with_llm(spec: RayServiceSpec, platform: Platform, origin: FieldPath) -> RayServiceSpec:
    if (llm := spec.llm) is None:
        return spec
    own = spec.models_with_own_workers
    # Ray would otherwise put a model on any group's GPUs, and split it over several pods.
    reserved = own.keys() if len(own) + len(spec.gpu_groups) > 1 else ()
    workers = {}
    for name, model in own.items():
        at = (*origin, "llm", "models", name, "pool")
        if (pool := _pool_of(model, platform, at)) and _offers_slices(pool):
            _require_slices_to_suit(model, pool, at)
        workers[name] = _workers(name, model, pool, is_reserved=name in reserved)
    expose = spec.expose
    if expose and expose.min_available is None:
        least = sum(spec.size_of(group)[0] for group in (spec.workers | workers).values())
        expose = expose.model_copy(update={"min_available": least})
    if spec.steps:
        # A second cluster starts at its minimum, so Serve's own minimum holds the workers instead.
        workers = {name: one.model_copy(update={"min": 0}) for name, one in workers.items()}
    configs = [_llm_config(n, one, n in reserved) for n, one in sorted(llm.models.items())]
    # Longer than the load balancer keeps a connection, or it would reuse one that is closed.
    keep_alive = {"http_options": {"keep_alive_timeout_s": LONGEST_ANSWER_SECONDS + 20}}
    return spec.model_copy(
        update={
            "workers": spec.workers | workers,
            "expose": expose,
            "applications": spec.applications | {LLM_APPLICATION: _application(llm, configs)},
            "env": present(HF_TOKEN=llm.token, HF_HOME=_cache(spec, platform, origin)) | spec.env,
            "serve_options": merged(keep_alive, spec.serve_options),
        }
    )


def _application(llm: LlmSpec, configs: list[Data]) -> ServeApplicationSpec:
    """Counts go under `deployments`: any edit of `args` restarts every replica of every model."""
    args: Data = {"llm_configs": configs}
    if not any(model.size[0] for model in llm.models.values()):
        # The API's own replica would keep a GPU worker from scaling down.
        args["ingress_deployment_config"] = {"autoscaling_config": {"min_replicas": 0}}
    deployments = {
        deployment_name(model.id or name): ServeDeploymentSpec(
            min=model.size[0],
            max=model.size[1],
            options={
                # Serve takes this whole, in place of the one in the LLMConfig.
                "autoscaling_config": {"target_ongoing_requests": model.target_requests}
                | model.scaling
            },
        )
        for name, model in llm.models.items()
    }
    return ServeApplicationSpec.model_construct(
        import_path="ray.serve.llm:build_openai_app",
        route_prefix=llm.route_prefix,
        args=merged(args, llm.options),
        deployments=deployments,
    )


def _llm_config(name: str, model: ModelSpec, is_reserved: bool) -> Data:
    """It names no accelerator_type, which the autoscaler cannot know of a group with no pods."""
    share = model.gpu_share
    engine = present(
        tensor_parallel_size=model.tensor_parallel,
        pipeline_parallel_size=model.pipeline_parallel,
        max_model_len=model.max_model_len,
        gpu_memory_utilization=share and round(share * _UTILIZATION, 3),
    )
    bundle = dict.fromkeys(["GPU", *([_resource(name)] if is_reserved else [])], share or 1)
    layout = {"bundles": [dict(bundle) for _ in range(model.ranks)]}
    config: Data = merged(
        present(
            model_loading_config={"model_id": model.id or name, "model_source": model.source},
            engine_kwargs=merged(engine, model.engine),
            placement_group_config=layout if share or is_reserved else None,
            runtime_env=share and {"env_vars": {"VLLM_RAY_PER_WORKER_GPUS": str(share)}},
        ),
        model.options,
    )
    if model.scaling:
        config = merged(config, {"deployment_config": {"autoscaling_config": DELETE}})
    return config


def _resource(model: str) -> str:
    return f"{model}-model"


def _pool_of(model: ModelSpec, platform: Platform, at: FieldPath) -> NodeShape | None:
    pools = {name: pool for name, pool in platform.pools.items() if _gpus(pool)}
    if model.pool in pools or (not model.pool and len(pools) == 1):
        return pools[model.pool or next(iter(pools))]
    if not (model.pool or platform.pools):
        return None
    if not pools:
        problem = Problem(at, "The cluster has no node pool with GPUs.", "Add one.")
    elif model.pool:
        problem = Problem(at, f"Pool {model.pool} has no GPUs.", choices(model.pool, list(pools)))
    else:
        message = f"The cluster has {len(pools)} GPU pools, and this model names none."
        problem = Problem(at, message, f"Set pool to one of: {', '.join(pools)}.")
    raise SpecError([problem])


def _offers_slices(pool: NodeShape) -> bool:
    name = pool.instance_type or ""
    is_multiplied = is_known_type(name) and _gpus(pool) > instance_type(name).accelerator_count > 0
    return is_multiplied or pool.gpu_resource.endswith(".shared") or "/mig-" in pool.gpu_resource


def _require_slices_to_suit(model: ModelSpec, pool: NodeShape, at: FieldPath) -> None:
    if model.ranks > 1:
        message = f"Pool {pool.pool} offers parts of GPUs, across which NCCL does not work."
        raise SpecError([Problem(at, message, "Use a pool of whole GPUs, or no parallelism.")])
    if "/mig-" not in pool.gpu_resource and "gpu_memory_utilization" not in model.engine:
        message = f"Pods in pool {pool.pool} share a GPU's memory, and vLLM takes 90% of it."
        fix = "Set engine.gpu_memory_utilization to one pod's share, or use a pool of whole GPUs."
        raise SpecError([Problem(at, message, fix)])


def _gpus(pool: NodeShape) -> int:
    return int(pool.allocatable.get(pool.gpu_resource, 0))


def _workers(
    name: str, model: ModelSpec, pool: NodeShape | None, *, is_reserved: bool
) -> WorkerGroupSpec:
    gpus = _gpus_per_pod(model, _gpus(pool) if pool else model.tensor_parallel)
    per_gpu = int(1 / (model.gpu_share or 1) + 1e-9)
    least, most = (math.ceil(count * model.ranks / gpus / per_gpu) for count in model.size)
    cores, gib = _size(pool, gpus)
    return WorkerGroupSpec.model_validate(
        present(
            pool=pool and pool.pool,
            cpu=cores,
            memory=f"{gib}Gi",
            gpu=gpus,
            min=least,
            max=most,
            # Each replica's actor takes one of Ray's CPUs, and so does the API's.
            num_cpus=per_gpu + 1 if cores <= per_gpu else None,
            resources={_resource(name): gpus} if is_reserved else None,
        )
    )


def _gpus_per_pod(model: ModelSpec, on_a_node: int) -> int:
    """As many whole stages as a node holds. A wider stage is divided evenly."""
    stage = model.tensor_parallel
    return max(
        gpus
        for gpus in range(1, min(on_a_node, model.ranks) + 1)
        if model.ranks % gpus == 0 and (gpus % stage == 0 or stage % gpus == 0)
    )


def _size(pool: NodeShape | None, gpus: int) -> tuple[int, int]:
    """The cores and GiB that go with these GPUs, on each of the pool's types that has as many."""
    if pool is None:
        return _CORES_WITHOUT_POOL * gpus, _GIB_WITHOUT_POOL * gpus
    variants = (replace(one, gpu_resource=pool.gpu_resource) for one in pool.variants or [pool])
    nodes = [node for node in variants if _gpus(node) >= gpus]

    def share(resource: str, spare: int) -> float:
        return float(min((n.allocatable[resource] - spare) * gpus / _gpus(n) for n in nodes))

    cores, gib = share("cpu", _SPARE_CORES), share("memory", _SPARE_MEMORY) / GI
    return max(min(int(cores), _MOST_CORES * gpus), 1), max(min(int(gib), _MOST_GIB * gpus), 1)


def _cache(spec: RayServiceSpec, platform: Platform, origin: FieldPath) -> str | None:
    assert spec.llm
    for one in attachments(spec, platform.stores, origin):
        if one.name != spec.llm.cache:
            continue
        if one.read_only or one.store.hdfs or one.store.scratch or not one.mount_path:
            message = f"Store {one.name} is not a lasting folder that the pods can write to."
            fix = "Name a file system. For weights in a bucket, give their address as source."
            raise SpecError([Problem((*origin, "llm", "cache"), message, fix)])
        return f"{one.mount_path}/huggingface"
    return None
