"""Language models behind an OpenAI-compatible API, on Ray Serve LLM and vLLM."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, ValidationInfo

from rayfleet.conventions.operators import deployment_name, llm_build
from rayfleet.conventions.version_numbers import parse_version
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.groups import size_problems
from rayfleet.spec.references import PoolName, StoreName
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.values import Count, Positive, matching, name_of_at_most

LLM_APPLICATION = "llm"
OLDEST_LLM_RAY = (2, 52, 0)

RoutePrefix = Annotated[
    str, matching(r"/|(/[^/{}\s]+)+", "route prefix", "Start it with '/' and end it without.")
]
_ModelId = Annotated[str, matching(r"[\w./-]+", "model id", "Use letters, digits and . / -.")]
_Ranks = Annotated[int, Field(ge=1, le=128)]
_IN_ENGINE = {
    "tensor_parallel_size": "tensorParallel",
    "pipeline_parallel_size": "pipelineParallel",
    "data_parallel_size": "replicas, each of which is an engine",
    "max_model_len": "maxModelLen",
    "model": "source",
    "served_model_name": "id",
}
_SCALING = ("options", "deployment_config", "autoscaling_config")
# The workers' sizes and the deployment's name follow from these, so each has one place.
_OWN_KEYS: dict[tuple[str, ...], str] = {
    **{("engine", key): own for key, own in _IN_ENGINE.items()},
    **{("options", "engine_kwargs", key): own for key, own in _IN_ENGINE.items()},
    ("options", "model_loading_config", "model_id"): "id",
    ("options", "deployment_config", "name"): "id",
    ("options", "deployment_config", "num_replicas"): "replicas",
    (*_SCALING, "min_replicas"): "min",
    (*_SCALING, "max_replicas"): "max",
    ("options", "server_cls"): "applications, for a server of your own",
}


class ModelSpec(Spec):
    source: Annotated[str, matching(r"\S+", "model", "Write it like Qwen/Qwen2.5-7B-Instruct.")]
    """Its id on Hugging Face, a folder in a store, or an `s3://` address."""
    id: _ModelId | None = None
    """The `model` that requests name. Left out, its key."""
    pool: PoolName | None = None
    """The node pool of its own workers, which rayfleet sizes. Left out: the service's `workers` if
    any have GPUs, else the cluster's only GPU pool."""
    tensor_parallel: _Ranks = 1
    """The GPUs across which each layer is split."""
    pipeline_parallel: _Ranks = 1
    """The stages that its layers are divided into, each on `tensorParallel` GPUs."""
    gpu_share: Annotated[float, Field(ge=0.05, le=0.5)] | None = None
    """The part of one GPU, and of its memory, that each replica takes. Left out, whole GPUs."""
    replicas: Positive | None = None
    """A fixed number of replicas. With none of `replicas`, `min` and `max`, there is one."""
    min: Count | None = None
    """The fewest replicas. Left out beside `max`, 1. At 0, a request waits for a cold start."""
    max: Positive | None = None
    """The most replicas."""
    target_requests: Positive = 32
    """The requests in flight on each replica that the autoscaler aims at."""
    max_model_len: Positive | None = None
    """The most tokens of one request with its answer. Left out, the model's own."""
    engine: Freeform = Field(default_factory=dict)
    """Further arguments of vLLM's engine, in its spelling, such as `quantization`."""
    options: Freeform = Field(default_factory=dict)
    """Merged over its LLMConfig, such as `lora_config`."""

    @property
    def size(self) -> tuple[int, int]:
        least = self.replicas or (1 if self.min is None else self.min)
        return least, self.max or least

    @property
    def ranks(self) -> int:
        return self.tensor_parallel * self.pipeline_parallel

    @property
    def scaling(self) -> Any:
        """The further settings of Serve's autoscaler, such as its delays."""
        return self._written(_SCALING) or {}

    def problems(self) -> Iterator[Problem]:
        yield from size_problems(self.replicas, self.min, self.max)
        if self.min is not None and self.max is None and self.replicas is None:
            yield Problem(("max",), "min needs a max.", "Add max, or use replicas.")
        if self.gpu_share and self.ranks > 1:
            message = f"The model runs on {self.ranks} GPUs, and its ranks cannot share one."
            yield Problem(("gpuShare",), message, "Remove it, or the parallelism.")
        for path, own in _OWN_KEYS.items():
            if self._written(path) is not None:
                yield Problem(path, f"rayfleet sets {path[-1]}.", f"Use {own}.")
        if not isinstance(self.scaling, dict):
            yield Problem(_SCALING, "Expected a map.", "Write it like {upscale_delay_s: 60}.")

    def _written(self, path: tuple[str, ...]) -> Any:
        value = getattr(self, path[0])
        for key in path[1:]:
            value = value.get(key) if isinstance(value, dict) else None
        return value


class LlmSpec(Spec):
    models: dict[Annotated[str, name_of_at_most(40)], ModelSpec] = Field(min_length=1)
    """Models by name."""
    token: SecretRef | None = None
    """A Hugging Face token, for gated and private models."""
    cache: StoreName | None = None
    """The store that keeps downloaded models, which is attached for you. Left out, each new pod
    downloads its model to the node's disk."""
    route_prefix: RoutePrefix = "/"
    """The path under which `/v1` answers."""
    options: Freeform = Field(default_factory=dict)
    """Further arguments of `build_openai_app`, such as `ingress_deployment_config`."""

    def problems(self) -> Iterator[Problem]:
        owners: dict[str, str] = {}
        for name, model in self.models.items():
            if (owner := owners.setdefault(deployment_name(model.id or name), name)) != name:
                message = f"Serve cannot tell its id from that of model '{owner}'."
                yield Problem(("models", name, "id"), message, "Give it another.")


def with_llm_defaults(service: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """Fills in the image and attaches the cache, for all that reads a workload's spec."""
    llm, version, stores = service.get("llm"), service.get("version"), service.get("stores", [])
    if not isinstance(llm, dict | LlmSpec):
        return service
    cache = llm.get("cache") if isinstance(llm, dict) else llm.cache
    # A name that is not declared is reported once, under `cache`.
    is_store = isinstance(cache, str) and (
        not info.context or cache in info.context.names("storage")
    )
    if is_store and isinstance(stores, list) and cache not in stores:
        service = service | {"stores": [*stores, cache]}
    if isinstance(version, str) and (release := parse_version(version)):
        return {"image": f"rayproject/ray-llm:{{version}}-{llm_build(release)}"} | service
    return service
