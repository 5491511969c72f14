"""The head and the worker groups of a Ray cluster."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rayfleet.spec.base import Spec
from rayfleet.spec.containers import port_number
from rayfleet.spec.problems import Problem, invalid
from rayfleet.spec.quantity import MI, parse_quantity
from rayfleet.spec.values import Bytes, Count, Cpu, Image, Labels, Positive, matching
from rayfleet.spec.workload import PodSpec

_MIN_OBJECT_STORE_BYTES = 75 * MI
_FIXED_PORT = "The Service and the network policy depend on it: leave it out."
_FIXED_PORTS = {"gcs-server": 6379, "dashboard": 8265, "client": 10001, "metrics": 8080}
_MANAGED_START_PARAMS = {
    "num-cpus": "Use cpu or numCpus, or takesWork on the head.",
    "num-gpus": "Use gpu or numGpus.",
    "memory": "Use memory.",
    "resources": "Use resources.",
    "labels": "Use labels.",
    "object-store-memory": "Use objectStoreMemory.",
    "redis-password": "Use faultTolerance.password.",
    "redis-username": "Use faultTolerance.username.",
    "port": _FIXED_PORT,
    "dashboard-port": _FIXED_PORT,
    "ray-client-server-port": _FIXED_PORT,
    "metrics-export-port": _FIXED_PORT,
}


def _custom_resource(name: str) -> str:
    if name.lower().endswith("gpu") or name.lower() in ("cpu", "memory", "object_store_memory"):
        raise invalid(
            f"KubeRay would read '{name}' as a built-in resource.",
            "Use the cpu, memory and gpu keys, or a name that does not end in 'gpu'.",
        )
    return name


def _unmanaged(flag: str) -> str:
    if flag in _MANAGED_START_PARAMS:
        raise invalid(f"rayfleet sets --{flag}.", _MANAGED_START_PARAMS[flag])
    return flag


CustomResourceName = Annotated[
    str,
    matching(r"[\w][\w.:/-]*", "resource name", "Use letters, digits and _ . : / -."),
    AfterValidator(_custom_resource),
]
_StartFlag = Annotated[
    str,
    matching(r"[a-z][a-z0-9-]*", "flag", "Write it as `ray start` does, without the dashes."),
    AfterValidator(_unmanaged),
]


class RayNodeSpec(PodSpec):
    resources: dict[CustomResourceName, Positive] = Field(default_factory=dict)
    """Ray's custom resources of each pod, in whole numbers."""
    labels: Labels = Field(default_factory=dict)
    """Ray node labels, which are also put on the pods."""
    object_store_memory: Bytes | None = None
    """The object store's part of `memory`. Left out, Ray takes 30%."""
    ray_start_params: dict[_StartFlag, str] = Field(default_factory=dict)
    """Further flags of `ray start`. Values are quoted for the shell."""
    num_cpus: Count | None = None
    """The CPUs that Ray offers to tasks on each pod. Left out, `cpu` rounded up."""
    num_gpus: Count | None = None
    """The GPUs that Ray offers to tasks on each pod. Left out, `gpu`."""
    image: Image | None = None
    """This group's image, over the workload's. It must hold the same Ray and Python."""
    command: list[str] = Field(default_factory=list)
    """KubeRay joins this and `args` into a shell line that runs before `ray start`. If they hold
    `ray start` themselves, they run as they are, in its place."""
    args: list[str] = Field(default_factory=list)
    """The rest of `command`."""

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.object_store_memory is not None and not (
            _MIN_OBJECT_STORE_BYTES
            <= parse_quantity(self.object_store_memory)
            < parse_quantity(self.memory)
        ):
            yield Problem(
                ("objectStoreMemory",),
                f"Ray cannot start with a store of {self.object_store_memory} in a pod of "
                f"{self.memory}.",
                "Use at least 75Mi and less than memory.",
            )


class HeadSpec(RayNodeSpec):
    cpu: Cpu = "2"
    """Cores for the head pod."""
    memory: Bytes = "8Gi"
    """Memory for the head pod."""
    takes_work: bool = False
    """True lets Ray run tasks and actors on the head, where they can starve the cluster's
    control processes."""
    service_type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = "ClusterIP"
    """The type of the head's Service, which KubeRay reads only when it creates it."""

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        for name, port in _FIXED_PORTS.items():
            if port_number(self.ports.get(name, port)) != port:
                yield Problem(("ports", name), f"Ray's {name} port is {port}.", _FIXED_PORT)
        if self.num_cpus and not self.takes_work:
            yield Problem(("numCpus",), "The head takes no work.", "Set takesWork: true.")
        if self.gpu and not self.takes_work:
            yield Problem(
                ("gpu",),
                "The head takes no work, so its GPUs would sit idle.",
                "Move them to a worker group, or set takesWork: true.",
            )


class BoundsSpec(Spec):
    min: Count | None = None
    """KubeRay's `minReplicas`. Left out, 0."""
    max: Count | None = None
    """KubeRay's `maxReplicas`. Left out, there is no limit."""


class WorkerGroupSpec(RayNodeSpec):
    replicas: Count | None = None
    """A fixed number of workers. With none of `replicas`, `min` and `max`, there is one."""
    min: Count | None = None
    """The fewest workers. Only these are gang-scheduled. Alone, it is a fixed size."""
    max: Count | None = None
    """The most workers. Alone, it means 0 to `max`; in a job, a fixed size."""
    initial_replicas: Count | None = None
    """With a range, the workers that it starts with, and goes back to after each edit. Left out,
    `min`. The autoscaler removes those that stay idle."""
    num_of_hosts: Positive | None = None
    """Pods in each worker, which come and go together. Left out, one."""
    bounds: BoundsSpec | None = None
    """Beside `replicas`, the sizes that someone may set by hand. It starts no autoscaler."""
    idle_timeout_seconds: Count | None = None
    """This group's own idle timeout, over `autoscaling.idleTimeoutSeconds`."""

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from size_problems(self.replicas, self.min, self.max)
        if (first := self.initial_replicas) is not None and not (
            self.max is not None and (self.min or 0) <= first <= self.max
        ):
            fix = "Give min and max around it, or use replicas for a fixed size."
            yield Problem(("initialReplicas",), f"{first} lies in no range of workers.", fix)
        if (bounds := self.bounds) is None:
            return
        if self.replicas is None:
            fix = "Add replicas, or use min and max for autoscaling."
            yield Problem(("bounds",), "Bounds go with a fixed size.", fix)
        elif self.replicas < (bounds.min or 0) or (
            bounds.max is not None and self.replicas > bounds.max
        ):
            message = f"replicas {self.replicas} is outside the bounds."
            yield Problem(("bounds",), message, "Widen them, or change replicas.")


def size_problems(replicas: int | None, least: int | None, most: int | None) -> Iterator[Problem]:
    if replicas is not None and (least is not None or most is not None):
        yield Problem(
            ("replicas",),
            "Both a fixed size and a range are given.",
            "Keep replicas, or min and max.",
        )
    elif least is not None and most is not None and least > most:
        yield Problem(("min",), f"min {least} is above max {most}.", "Lower min or raise max.")
