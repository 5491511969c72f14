"""Guesses the keys for Serve's configuration and for a runtime environment, which are YAML text."""

from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from rayfleet.importing.patches import misordered
from rayfleet.render.adopted.meaning import embedded
from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.spec.base import Spec
from rayfleet.spec.ray.runtime_env import RuntimeEnvSpec
from rayfleet.spec.ray.service import ServeDeploymentSpec

_OF_AN_APPLICATION = ("name", "import_path", "route_prefix", "runtime_env", "args", "deployments")
_OF_A_DEPLOYMENT = {
    "replicas": ("num_replicas",),
    "min": ("autoscaling_config", "min_replicas"),
    "max": ("autoscaling_config", "max_replicas"),
    "cpu": ("ray_actor_options", "num_cpus"),
    "gpu": ("ray_actor_options", "num_gpus"),
    "resources": ("ray_actor_options", "resources"),
}


def serve_keys(text: Any) -> Data:
    """What has no key goes to the nearest `options`, so that the text needs no patch."""
    config = map_at(embedded(text) if isinstance(text, str) else None)
    applications = maps_in(config.get("applications"))
    further = [
        {"name": one.get("name"), **rest}
        for one in applications
        if (rest := {k: v for k, v in one.items() if k not in _OF_AN_APPLICATION})
    ]
    options = {key: value for key, value in config.items() if key != "applications"}
    lists = [applications, *(maps_in(one.get("deployments")) for one in applications)]
    return present(
        applications={str(one.get("name")): _application(one) for one in applications},
        serveOptions=options | present(applications=further),
        listOrder=[
            names
            for items in lists
            for names in misordered(sorted(items, key=lambda item: str(item.get("name"))), items)
        ],
    )


def runtime_env_keys(runtime_env: Any) -> Data:
    typed: Data = {}
    options: Data = {}
    for key, value in map_at(runtime_env).items():
        trial = typed | {to_camel(key): value}
        if (
            key != "options"
            and key in RuntimeEnvSpec.model_fields
            and _takes(RuntimeEnvSpec, trial)
        ):
            typed = trial
        else:
            options[key] = value
    return typed | present(options=options)


def _application(application: Data) -> Data:
    deployments = maps_in(application.get("deployments"))
    return present(
        importPath=application.get("import_path"),
        routePrefix=application.get("route_prefix"),
        runtimeEnv=runtime_env_keys(application.get("runtime_env")),
        args=application.get("args"),
        deployments={str(one.get("name")): _deployment(one) for one in deployments},
    )


def _deployment(deployment: Data) -> Data:
    typed: Data = {}
    # `max` first, since `min` alone is refused.
    for key, (*parents, field) in sorted(_OF_A_DEPLOYMENT.items(), key=lambda one: one[0] != "max"):
        trial = typed | present(**{key: map_at(deployment, *parents).get(field)})
        typed = trial if _takes(ServeDeploymentSpec, trial) else typed
    taken = {("name",), *(_OF_A_DEPLOYMENT[key] for key in typed)}
    options: Data = {}
    for key, value in deployment.items():
        rest = {k: v for k, v in map_at(value).items() if (key, k) not in taken}
        if (key,) not in taken and (rest or not map_at(value)):
            options[key] = rest or value
    return {key: typed[key] for key in _OF_A_DEPLOYMENT if key in typed} | present(options=options)


def _takes(model: type[Spec], keys: Data) -> bool:
    try:
        model.model_validate(keys)
    except ValidationError:
        return False
    return True
