"""What a container does with the GPUs that it is given."""

from collections.abc import Iterable, Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.training import launcher_faults, shared_memory_faults
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, mapping, name_of, pods_of
from rayfleet.checks.model.kubernetes.commands import environment, visible_gpus
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.spec.quantity import GPU

_GKE_DRIVER = "/usr/local/nvidia/lib64"
# Volcano's jobs have these rules under older ids. KubeRay mounts /dev/shm and starts Ray itself.
_OTHERS = [k for k in WORKLOAD_KINDS if k not in (*kinds.VOLCANO_JOB_KINDS, *kinds.RAY_KINDS)]


@rule("gpu/shared-memory-too-small", *_OTHERS, needs_others=True)
def shared_memory_too_small(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A container with several GPUs has a volume at /dev/shm.

    A container gets 64 MiB there, which NCCL and PyTorch's data loaders outgrow.
    """
    return shared_memory_faults(subject, scope)


@rule("gpu/launcher-disagrees", *_OTHERS, needs_others=True)
def launcher_disagrees(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A launcher's nodes are the workload's pods, and its processes within their GPUs.

    This holds for torchrun, accelerate, deepspeed, SGLang, TGI, TensorRT-LLM, `ray start` and an
    MPIJob's slots. With too few nodes the rendezvous hangs. A process with no GPU of its own ends
    with "invalid device ordinal".
    """
    return launcher_faults(subject, scope)


@rule("gpu/visible-devices-overridden", *WORKLOAD_KINDS)
def visible_devices_overridden(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container with a GPU limit has no variable that changes which GPUs it sees.

    The plugin passes the assigned GPUs in NVIDIA_VISIBLE_DEVICES, so `all` also takes other pods'
    GPUs. CUDA_VISIBLE_DEVICES counts the container's own from 0, and Ray exits if it lists fewer
    than the limit. Without `compute` in NVIDIA_DRIVER_CAPABILITIES there is no CUDA.
    """
    for pod in pods_of(subject):
        for container in pod.containers:
            if not mapping(container).get("env"):
                continue
            gpus = int(container["resources"]["limits"][GPU].quantity() or 0)
            is_ray = pod.is_ray_container(container)
            is_counted = is_ray and not pod.template.owner["rayStartParams"]["num-gpus"]
            visible = visible_gpus(environment(container), gpus) if gpus else 0
            for variable in container["env"] if gpus else ():
                is_libraries = name_of(variable) == "LD_LIBRARY_PATH"
                if is_libraries and pod.spec["nodeSelector"]["cloud.google.com/gke-accelerator"]:
                    yield from _libraries(variable["value"])
                yield from _variable(variable, visible, gpus)
                listed = known(variable["value"]).count(",") + 1
                is_list = name_of(variable) == "CUDA_VISIBLE_DEVICES" and known(variable["value"])
                if is_counted and is_list and listed < gpus and "$" not in is_list:
                    message = f"Ray exits: CUDA_VISIBLE_DEVICES lists {listed} of its {gpus} GPUs."
                    yield error(variable["value"], message, "Remove it.")


def _libraries(at: Field) -> Iterator[Fault]:
    if known(at) and _GKE_DRIVER not in at.raw and "$" not in at.raw:
        message = f"On GKE libcuda is in {_GKE_DRIVER}, which this leaves out."
        yield warning(at, message, "Add that folder.")


def _variable(variable: Field, visible: int, gpus: int) -> Iterator[Fault]:
    name, value = name_of(variable), variable["value"].raw
    if name == "NVIDIA_VISIBLE_DEVICES":
        message = "NVIDIA_VISIBLE_DEVICES overrides the GPUs that the pod was assigned."
        yield warning(variable, message, "Remove it.")
    elif name == "CUDA_VISIBLE_DEVICES" and (visible < gpus or value in ("", "-1", "all")):
        left = visible if visible < gpus else 0
        message = f"CUDA_VISIBLE_DEVICES leaves the container {left} of its {gpus} GPUs."
        yield warning(variable, message, "Remove it: a container's own GPUs are numbered from 0.")
    elif name == "NVIDIA_DRIVER_CAPABILITIES" and value in ("utility", "graphics,utility"):
        message = f"NVIDIA_DRIVER_CAPABILITIES is {value}, so the container gets no libcuda."
        yield warning(variable, message, "Add compute.")
