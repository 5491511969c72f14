"""The models of Ray Serve LLM in a Serve configuration, and the bundles that each asks Ray for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import items, known, known_texts, mapping, name_of
from rayfleet.checks.model.llm.engine import Engine
from rayfleet.conventions.operators import deployment_name

LLM_MODULE = "ray.serve.llm"
CONFIG_KEYS = (
    "model_loading_config",
    "engine_kwargs",
    "deployment_config",
    "runtime_env",
    "accelerator_type",
    "accelerator_config",
    "placement_group_config",
    "lora_config",
    "llm_engine",
    "server_cls",
    "experimental_configs",
    "log_engine_metrics",
    "callback_config",
)
OLDER_LAYOUT_KEYS = ("resources_per_bundle", "use_cpu")

_SINGLE_CONFIGS = ("llm_config", "prefill_config", "decode_config")
_ACTOR_OPTIONS = {"num_cpus": "CPU", "num_gpus": "GPU", "memory": "memory"}

Bundle = dict[str, float]


@dataclass(frozen=True)
class ServedModel:
    """One LLMConfig."""

    config: Field
    application: Field

    @property
    def id(self) -> str:
        return known(self.config["model_loading_config"]["model_id"])

    @property
    def deployment(self) -> Field:
        return self.config["deployment_config"]

    @cached_property
    def override(self) -> Field:
        """Its entry under the application's `deployments`."""
        listed = items(self.application["deployments"])
        named = (one for one in listed if name_of(one) == deployment_name(self.id))
        return next(named, Field(None))

    @property
    def scaling(self) -> Field:
        """The one of the two that gives its number of replicas."""
        is_overridden = self.override["num_replicas"] or self.override["autoscaling_config"]
        return self.override if is_overridden else self.deployment

    @property
    def layout(self) -> Field:
        return self.config["placement_group_config"]

    @property
    def accelerator(self) -> str | None:
        written = known(self.config["accelerator_type"])
        return "A10G" if written == "A10" else written or None

    @cached_property
    def engine(self) -> Engine:
        source = self.config["model_loading_config"]["model_source"]
        holders = (self.application, self.deployment["ray_actor_options"], self.config)
        env = [known_texts(holder["runtime_env"]["env_vars"]) for holder in holders]
        return Engine(
            f"model {self.id}".strip(),
            self.config,
            known(source) if source else self.id,
            {str(key): value for key, value in self.config["engine_kwargs"].entries() if value},
            {name: value for one in env for name, value in one.items()},
        )

    @property
    def is_vllm_on_gpus(self) -> bool:
        """False for another engine or device, whose bundles are laid out by other rules."""
        config = self.config
        is_other = (
            config["server_cls"]
            or any(config[key].raw for key in OLDER_LAYOUT_KEYS)
            or config["accelerator_config"]["kind"].raw in ("cpu", "tpu")
            or (self.accelerator or "").startswith("TPU")
        )
        return not is_other and any(bundle.get("GPU") for bundle, _ in self.engine_bundles)

    @cached_property
    def engine_bundles(self) -> list[tuple[Bundle, int]]:
        """Each with its count. Without a layout, there is one GPU for each rank."""
        if listed := [(_amounts(bundle), 1) for bundle in self.layout["bundles"]]:
            return listed
        each = self.layout["bundle_per_worker"]
        return [(_amounts(each) if each else {"GPU": 1}, self.engine.least_ranks)]

    @cached_property
    def bundles(self) -> list[tuple[Bundle, int]]:
        """Those of one replica, whose own actor is added to the engine's first bundle."""
        options = self.deployment["ray_actor_options"]
        asked = _amounts(options)
        actor = {"CPU": 1.0} | _amounts(options["resources"])
        actor |= {name: asked[key] for key, name in _ACTOR_OPTIONS.items() if key in asked}
        (first, count), *rest = self.engine_bundles
        summed = {name: first.get(name, 0) + actor.get(name, 0) for name in first | actor}
        return [(summed, 1), *([(first, count - 1)] if count > 1 else []), *rest]

    @property
    def gpu_share(self) -> float:
        """The part of its GPU that Ray reserves for each rank."""
        return min(1, *(bundle.get("GPU") or 1 for bundle, _ in self.engine_bundles))

    @property
    def engines_per_replica(self) -> int:
        """Under the data-parallel builders, a replica is a group of engines."""
        path = known(self.application["import_path"])
        is_grouped = "build_dp_" in path or "build_pd_" in path
        return (self.engine.count("data_parallel_size") or 1) if is_grouped else 1


def _amounts(at: Field) -> Bundle:
    return {str(name): value for name, value in mapping(at).items() if type(value) in (int, float)}


def is_llm_application(application: Field) -> bool:
    return known(application["import_path"]).startswith(LLM_MODULE)


def models_in(application: Field) -> Iterator[ServedModel]:
    """Without those that are given as the path of a file."""
    args = application["args"]
    if is_llm_application(application):
        for config in (*args["llm_configs"], *(args[key] for key in _SINGLE_CONFIGS)):
            if type(config.raw) is dict:
                yield ServedModel(config, application)
