"""The size of each Ray group, and the Ray resources that each of its pods offers."""

import json
import math
import re
from dataclasses import dataclass
from fractions import Fraction

from rayfleet.checks.fit.workload import UNBOUNDED, count_or
from rayfleet.checks.templates import PodTemplate

_GPU_NAME = re.compile(r"gpu$|nvidia\.com/mig-\d+g\.\d+gb$")
_ACCELERATORS = {"aws.amazon.com/neuroncore": "neuron_cores", "google.com/tpu": "TPU"}
_FLAGS = {"num-cpus": "CPU", "num-gpus": "GPU", "memory": "memory"}


@dataclass(frozen=True)
class GroupSize:
    """In pods, so `numOfHosts` is counted."""

    gang: int
    """What KubeRay puts in a PodGroup's minMember."""
    start: int
    most: int
    reserved: int
    """What KubeRay puts in minResources, for which it does not clamp `replicas`."""


def group_size(group: PodTemplate, autoscales: bool) -> GroupSize:
    if group.role == "head":
        return GroupSize(1, 1, 1, 1)
    owner = group.owner
    if owner["suspend"].flag():
        return GroupSize(0, 0, 0, 0)
    hosts = count_or(owner["numOfHosts"], 1)
    least, most = count_or(owner["minReplicas"], 0), count_or(owner["maxReplicas"], UNBOUNDED)
    replicas = count_or(owner["replicas"], 0)
    start = (least if replicas < least else min(replicas, most)) * hosts
    if autoscales:
        ceiling = min(max(most * hosts, start), UNBOUNDED)
        return GroupSize(least * hosts, start, ceiling, least * hosts)
    return GroupSize(start, start, start, replicas * hosts)


def ray_resources(group: PodTemplate) -> dict[str, Fraction | None]:
    """What `ray start` is told, by Ray's names: `CPU`, `GPU`, `memory` in bytes, custom resources.

    None is an amount that Ray detects by itself or that the shell works out. The key `*` is
    there when the custom resources cannot be read.
    """
    container = group.spec["containers"][0]
    limits, requests = container["resources"]["limits"], container["resources"]["requests"]
    cpu = limits["cpu"].quantity() or requests["cpu"].quantity()
    offered: dict[str, Fraction | None] = {
        "CPU": Fraction(math.ceil(cpu)) if cpu else None,
        "memory": limits["memory"].quantity() or None,
    }
    for name, limit in sorted(limits.entries(), key=lambda entry: str(entry[0])):
        ray_name = "GPU" if _GPU_NAME.search(str(name)) else _ACCELERATORS.get(name)
        if ray_name and (amount := limit.quantity()):
            offered.setdefault(ray_name, amount)
    params = group.owner["rayStartParams"]
    for flag, ray_name in _FLAGS.items():
        if params[flag]:
            offered[ray_name] = params[flag].quantity()
    if (custom := params["resources"].text()) is not None:
        offered |= _custom_resources(custom)
    for name, value in group.owner["resources"].entries():
        if (amount := value.quantity()) is not None:
            offered[_ray_name(str(name))] = Fraction(math.ceil(amount))
    return offered


def _ray_name(name: str) -> str:
    folded = name.lower()
    if _GPU_NAME.search(folded):
        return "GPU"
    return {"cpu": "CPU", "memory": "memory"}.get(folded, name)


def _custom_resources(text: str) -> dict[str, Fraction | None]:
    try:
        written = json.loads(text.strip("'\"` \n").replace('\\"', '"'))
        return {name: Fraction(amount) for name, amount in written.items()}
    except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError):
        return {"*": None}
