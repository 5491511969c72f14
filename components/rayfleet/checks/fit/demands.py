"""Ray's resource demands: those that are declared, a job's entrypoint and Serve's deployments."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from rayfleet.checks.field import Field
from rayfleet.checks.fit.workload import count_or
from rayfleet.checks.model.embedded import embedded_json
from rayfleet.checks.model.llm.ray_serve import ServedModel, models_in
from rayfleet.checks.model.ray.serve_schema import serve_config_of
from rayfleet.checks.scope import Subject
from rayfleet.spec.quantity import parse_quantity
from rayfleet.spec.ray.demand import DemandSpec, RayRequestSpec

UNIT = 10_000
"""Ray counts in ten-thousandths."""
ACCELERATOR_TYPE = "accelerator_type:"

_ACTOR_OPTIONS = {"num_cpus": "CPU", "num_gpus": "GPU", "memory": "memory"}


@dataclass(frozen=True)
class Request:
    """`count` tasks, actors or bundles, each of which must fit on one pod."""

    needs: Mapping[str, int]
    count: int = 1
    selector: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Demand:
    name: str
    """For messages, such as `Serve deployment Scorer`."""
    unit: Literal["task", "actor", "replica", "placement group", "driver"]
    at: Field
    requests: tuple[Request, ...]
    """Of one unit."""
    least: int = 1
    most: int = 1
    strategy: str | None = None
    """Set for a placement group."""
    per_pod: int | None = None
    assumed: bool = False
    """The code may ask for something else."""
    spelling: Mapping[str, str] = field(default_factory=dict)
    """The user's word for each of Ray's resources."""


def declared_demand(name: str, spec: DemandSpec, at: Field) -> Demand:
    name = f"demand {name}"
    if spec.bundles:
        bundles = tuple(replace(_request(bundle, 0), count=bundle.count) for bundle in spec.bundles)
        return Demand(name, "placement group", at, bundles, spec.count, spec.count, spec.strategy)
    is_task = spec.kind == "task"
    request = _request(
        spec, int(is_task or not spec.asks_for_nothing or bool(spec.accelerator_type))
    )
    return Demand(name, spec.kind, at, (request,), 1 if is_task else spec.count, spec.count)


def _request(spec: RayRequestSpec, default_cpu: int) -> Request:
    amounts = {
        "CPU": default_cpu if spec.cpu is None else spec.cpu,
        "GPU": spec.gpu,
        "memory": int(parse_quantity(spec.memory or 0)),
        **spec.resources,
    }
    return Request(ray_needs(amounts, spec.accelerator_type), selector=spec.label_selector)


def ray_needs(amounts: Mapping[str, object], accelerator_type: str | None = None) -> dict[str, int]:
    needs = {
        str(name): math.floor(amount * UNIT + 1e-6)
        for name, amount in amounts.items()
        if isinstance(amount, int | float) and 1 <= amount * UNIT < 1e24
    }
    return needs | ({ACCELERATOR_TYPE + accelerator_type: 10} if accelerator_type else {})


def _raw(amounts: Field) -> dict[str, object]:
    return {name: amount.raw for name, amount in amounts.entries()}


def entrypoint_demand(job: Field) -> Demand | None:
    """The resources that the job's driver holds for as long as it runs."""
    spelling = {"CPU": "entrypointNumCpus", "GPU": "entrypointNumGpus"}
    custom = job["entrypointResources"]
    custom = embedded_json(custom).root if custom else custom
    needs = ray_needs(_raw(custom) | {name: job[key].raw for name, key in spelling.items()})
    if not needs:
        return None
    at = job["entrypointNumGpus"] or job["entrypointNumCpus"] or job["entrypointResources"]
    spelling |= {name: f"entrypointResources {name}" for name in _raw(custom)}
    return Demand("the entrypoint", "driver", at, (Request(needs),), spelling=spelling)


def serve_demands(service: Subject) -> Iterator[Demand]:
    config = serve_config_of(service).root
    for application in config["applications"]:
        models = [model for model in models_in(application) if model.is_vllm_on_gpus]
        taken = {model.override.path for model in models}
        listed = (one for one in application["deployments"] if one.path not in taken)
        demands = [*map(_deployment, listed), *map(_model, models)]
        for demand in demands:
            # target_capacity scales every count down, but not below 1.
            scaled = config["target_capacity"].raw not in (None, 100)
            yield replace(demand, least=min(demand.least, 1), most=1) if scaled else demand


def _deployment(deployment: Field) -> Demand:
    """Actor options in the configuration replace all of the code's.

    Without any, the code decides.
    """
    options, bundles = deployment["ray_actor_options"], deployment["placement_group_bundles"]
    name = f"Serve deployment {deployment['name'].text()}"
    least, most = serve_replicas(deployment)
    per_pod = count_or(deployment["max_replicas_per_node"], 0) or None
    demand = Demand(
        name, "replica", bundles or options or deployment, (), least, most, per_pod=per_pod
    )
    if requests := tuple(Request(ray_needs(_raw(bundle))) for bundle in bundles):
        strategy = deployment["placement_group_strategy"].text() or "PACK"
        return replace(demand, requests=requests, strategy=strategy, per_pod=None)
    amounts = {"CPU": 1} | _raw(options["resources"])
    amounts |= {name: options[key].raw for key, name in _ACTOR_OPTIONS.items() if options[key]}
    selector = {} if options["fallback_strategy"] else options["label_selector"].texts()
    return replace(
        demand,
        requests=(Request(ray_needs(amounts, options["accelerator_type"].text()), 1, selector),),
        assumed=not options.raw,
        spelling={name: key for key, name in _ACTOR_OPTIONS.items()},
    )


def serve_replicas(deployment: Field) -> tuple[int, int]:
    """The minimum and maximum count. The minimum is 0 where the code decides it."""
    if (fixed := deployment["num_replicas"].integer()) is not None:
        return max(fixed, 0), max(fixed, 0)
    scaling = deployment["autoscaling_config"]
    scales = bool(scaling) or deployment["num_replicas"].text() == "auto"
    least = count_or(scaling["min_replicas"], int(scales))
    return least, max(count_or(scaling["max_replicas"], 1), least)


def _model(model: ServedModel) -> Demand:
    least, most = serve_replicas(model.scaling)
    # No code decides the count of a model that gives none.
    least = max(least, int(not model.scaling["autoscaling_config"]))
    group = model.engines_per_replica
    return Demand(
        f"{model.engine.name} ({model.engine.product()})",
        "replica",
        model.config,
        tuple(
            Request(ray_needs(bundle, model.accelerator), count) for bundle, count in model.bundles
        ),
        least * group,
        most * group,
        strategy=model.layout["strategy"].text() or "PACK",
    )
