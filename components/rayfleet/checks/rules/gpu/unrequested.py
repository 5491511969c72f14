"""Containers that see GPUs without asking for any."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import Pod, known, mapping, name_of, pods_of
from rayfleet.checks.model.gpu.agents import is_gpu_pool
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.teams.names import ACCELERATOR, VISIBLE_DEVICES
from rayfleet.spec.quantity import GPU

_CUDA_IMAGE = re.compile(r"nvcr\.io/|cuda|[-:_](cu[0-9]{3}|gpu)\b|/ray-llm\b|vllm")


@rule("gpu/unrequested-gpus", *kinds.RAY_KINDS, *kinds.VOLCANO_JOB_KINDS, needs_others=True)
def unrequested_gpus(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod with a CUDA image and no GPU stays off GPU nodes, or hides their GPUs.

    CUDA images set NVIDIA_VISIBLE_DEVICES to `all`. Where NVIDIA's runtime is the default, as on
    EKS, the container then gets every GPU of its node. Ray offers those to tasks, although other
    pods hold them and no queue counts them.
    """
    for pod in pods_of(subject):
        for container in pod.containers[:1]:
            if not _CUDA_IMAGE.search(known(container["image"])) or _has_a_choice(pod, container):
                continue
            if where := _gpu_nodes(pod, scope):
                yield warning(
                    container["image"],
                    f"The container has a CUDA image and asks for no GPU. On {where} it sees all "
                    "of the node's GPUs, also those that other pods hold.",
                    f"Set {VISIBLE_DEVICES}=void on it, or keep it off GPU nodes.",
                )


def _has_a_choice(pod: Pod, container: Field) -> bool:
    """Whether it asks for devices, or says which it sees."""
    resources = container["resources"]
    amounts = (*resources["limits"].entries(), *resources["requests"].entries())
    annotations = mapping(pod.template.template["metadata"]["annotations"])
    return (
        any(name_of(variable) == VISIBLE_DEVICES for variable in container["env"])
        or any(re.search(ACCELERATOR, name) and at.quantity() != 0 for name, at in amounts)
        or bool(resources["claims"])
        or any("gpu" in name for name in annotations)
    )


def _gpu_nodes(pod: Pod, scope: Scope) -> str | None:
    if pools := known_pools(scope):
        return next((str(p) for p in pools if is_gpu_pool(p) and can_schedule(pod.spec, p)), None)
    tolerates = any(toleration["key"].raw == GPU for toleration in pod.spec["tolerations"])
    return "the GPU nodes that it tolerates" if tolerates else None
