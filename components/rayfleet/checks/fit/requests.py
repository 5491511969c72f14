"""The effective requests and limits of a pod, as schedulers and quotas count them."""

from collections.abc import Callable, Mapping

from rayfleet.checks.field import Field
from rayfleet.checks.model.amounts import Amounts, larger, plus, read_amounts

_NONE: Mapping[str, int] = {}


def container_requests(container: Field, defaults: Mapping[str, int] = _NONE) -> Amounts:
    """A limit stands in for a missing request, and then a LimitRange's default."""
    resources = container["resources"]
    return {**defaults, **read_amounts(resources["limits"]), **read_amounts(resources["requests"])}


def container_limits(container: Field, defaults: Mapping[str, int] = _NONE) -> Amounts:
    return {**defaults, **read_amounts(container["resources"]["limits"])}


def pod_requests(spec: Field, defaults: Mapping[str, int] = _NONE) -> Amounts:
    requests = _over_containers(spec, lambda container: container_requests(container, defaults))
    if pod := spec["resources"]:
        requests = read_amounts(pod["limits"]) | requests | read_amounts(pod["requests"])
    return plus(requests, read_amounts(overhead)) if (overhead := spec["overhead"]) else requests


def pod_limits(spec: Field, defaults: Mapping[str, int] = _NONE) -> Amounts:
    limits = _over_containers(spec, lambda container: container_limits(container, defaults))
    return limits | read_amounts(spec["resources"]["limits"])


def _over_containers(spec: Field, amounts_of: Callable[[Field], Amounts]) -> Amounts:
    """Containers and sidecars add up, and an init container counts if it needs more than they."""
    running: Amounts = {}
    for container in spec["containers"]:
        running = plus(running, amounts_of(container)) if running else amounts_of(container)
    sidecars: Amounts = {}
    starting: Amounts = {}
    for container in spec["initContainers"]:
        amounts = plus(sidecars, amounts_of(container)) if sidecars else amounts_of(container)
        if container["restartPolicy"].text() == "Always":
            sidecars = amounts
        starting = larger(starting, amounts) if starting else amounts
    if sidecars:
        running = plus(running, sidecars)
    return larger(running, starting) if starting else running
