"""The fields that Ray workloads and Volcano Jobs have in common."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BeforeValidator, Field

from rayfleet.spec.adoption import AdoptableWorkloadSpec
from rayfleet.spec.containers import ContainerSpec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.pod_settings import PodSettings
from rayfleet.spec.problems import Problem, invalid
from rayfleet.spec.quantity import GPU
from rayfleet.spec.references import (
    PoolName,
    PriorityClassName,
    QueueName,
    StoreName,
)
from rayfleet.spec.resources import Resources, short_name
from rayfleet.spec.scheduling import SchedulingSpec
from rayfleet.spec.secret import Env
from rayfleet.spec.target import TargetedSpec
from rayfleet.spec.values import Bytes, Count, Cpu, Labels, Name, ObjectName, Positive
from rayfleet.versions import LATEST_POD_DEFAULTS


def _one_pool(value: object) -> object:
    if isinstance(value, list):
        raise invalid("This takes one pool.", "For several, in order of preference, write pools.")
    return value


class PodSpec(PodSettings, ContainerSpec):
    pool: Annotated[PoolName, BeforeValidator(_one_pool)] | None = None
    """The node pool, which gives the selector and tolerations. Left out, a pod with GPUs goes
    to any GPU node and a pod without stays off them."""
    pools: list[PoolName] = Field(default_factory=list, max_length=10)
    """Instead of `pool`: several, in order of preference."""
    cpu: Cpu = "1"
    """Cores for each pod: its limit, and its request unless `requests` has a lower one."""
    memory: Bytes = "4Gi"
    """Memory for each pod, likewise."""
    gpu: Count = 0
    """GPUs for each pod."""
    efa: bool = False
    """True gives each pod its share of the node's EFA devices and huge pages, and a Ray pod the
    variant of the default image that can use them. It needs a `pool` with `efa: true`."""
    extended_resources: Resources = Field(default_factory=dict)
    """Further Kubernetes resources for each pod, by their full names."""
    env: Env = Field(default_factory=dict)
    """Environment variables, over the workload's."""
    service_account: ObjectName | None = None
    """An existing ServiceAccount for these pods, over the workload's."""
    container_name: Name | None = None
    """The main container's name. Left out: `ray-head`, `ray-worker`, or the task's name."""

    @property
    def pool_names(self) -> list[str]:
        return [self.pool] if self.pool else list(dict.fromkeys(self.pools))

    def problems(self) -> Iterator[Problem]:
        if self.pool and self.pools:
            yield Problem(("pools",), "Both pool and pools are given.", "Keep one.")
        yield from super().problems()
        limits = {**self.extended_resources, "cpu": self.cpu, "memory": self.memory}
        yield from self.request_problems(limits)
        for resource in ("cpu", "memory", GPU):
            if resource in self.extended_resources:
                key = short_name(resource)
                yield Problem(
                    ("extendedResources", key),
                    f"{key} has a dedicated key, and does not belong here.",
                    "Move it up one level.",
                )
        if self.efa and not self.pool:
            yield Problem(
                ("efa",),
                "The pod's share of EFA follows from its pool, and it names "
                + ("several." if self.pools else "none."),
                "Set pool to one that has efa: true.",
            )


class WorkloadSpec(AdoptableWorkloadSpec, SchedulingSpec, PodSettings, TargetedSpec):
    queue: QueueName | None = None
    """Its queue, in Volcano and in Kueue. Left out, `default`."""
    priority_class: PriorityClassName | None = None
    """Its priority within its queue."""
    image_pull_secret: ObjectName | None = None
    """A Secret in its namespace with the registry's credentials."""
    service_account: ObjectName | None = None
    """An existing ServiceAccount for its pods. Left out, they get no API token they do not need."""
    env: Env = Field(default_factory=dict)
    """Environment variables for every pod: text, or a pointer to a secret, to a key of a
    ConfigMap or to a field of the pod."""
    stores: list[StoreName] = Field(default_factory=list)
    """Stores of `rayfleet:storage` that its pods can read and write."""
    read_only_stores: list[StoreName] = Field(default_factory=list)
    """Stores that its pods can only read."""
    labels: Labels = Field(default_factory=dict)
    """Kubernetes labels for the object and its pods."""
    pod_defaults: Annotated[int, Field(ge=0, le=LATEST_POD_DEFAULTS)] | None = None
    """The edition of rayfleet's defaults for its pods. Another than it runs with restarts it. Left
    out, it gets the latest whenever an edit restarts it anyway."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered object."""
    wait: bool = False
    """True makes `pulumi up` wait until the job has succeeded, and fail if the job fails."""
    timeout_seconds: Positive = 1200
    """The limit of each of `pulumi up`'s waits for it. A GPU node from zero and its image can
    take 15 minutes."""

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self.adoption_problems(podDefaults=self.pod_defaults)
        for key, is_set in (("adopted", self.adopted), ("handBack", self.hand_back)):
            if is_set and self.placement:
                message = "Karmada makes and deletes the copies of a placed workload."
                yield Problem((key,), message, "Remove it, or name a cluster instead.")

    def job_wait_problems(self) -> Iterator[Problem]:
        if self.wait and self.placement:
            message = "rayfleet cannot follow a job that Karmada places."
            yield Problem(("wait",), message, "Remove wait, or name a cluster instead.")
