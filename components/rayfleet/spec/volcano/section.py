"""The rayfleet:volcano section as a whole."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationInfo, WrapValidator

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.operator import OperatorSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.references import ClusterName
from rayfleet.spec.shared_config import Defaults
from rayfleet.spec.values import Name, ObjectName, name_of_at_most
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.load import LoadAwareSpec
from rayfleet.spec.volcano.queue import PriorityClassSpec, QueueSpec
from rayfleet.spec.volcano.topology import TopologySpec

VolcanoJobName = Annotated[str, name_of_at_most(59)]


class VolcanoOperatorSpec(OperatorSpec):
    namespace: Name = "volcano-system"
    """Where Volcano runs."""
    existing_agent_config: bool = False
    """True where an earlier colocation agent has left its ConfigMap `volcano-agent-configuration`.
    rayfleet then writes to that one, and does not create or delete it."""
    manage_config: bool = False
    """With `install: false`, true still writes the configuration of the scheduler, of topology
    discovery and of the colocation agent."""
    scheduler_config_map: ObjectName = "volcano-scheduler-configmap"
    """The ConfigMap that `manageConfig` writes to."""
    controller_config_map: ObjectName = "volcano-controller-configmap"
    """The ConfigMap that `manageConfig` writes topology discovery to."""


class SchedulerSpec(Spec):
    gpu_placement: Literal["pack", "spread"] = "pack"
    """`pack` fills one GPU node before the next, which keeps whole nodes for large pods and lets
    idle ones be removed."""
    preempt: bool = True
    """Whether a higher priority evicts a lower one in the same queue."""
    reclaim: bool = True
    """Whether a queue under its share evicts pods of queues above theirs."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered scheduler configuration."""


def _names_or_limits(value: Any, _: Any, info: ValidationInfo) -> Any:
    """Validates as the one type that is meant, so that an error is not listed for both."""
    meant: Any = dict[Name, QueueSpec] if isinstance(value, dict) else list[Name]
    return TypeAdapter(meant).validate_python(value, strict=True, context=info.context)


_NAMES_OR_LIMITS = WrapValidator(_names_or_limits)


class VolcanoSpec(Spec):
    operator: VolcanoOperatorSpec = Field(default_factory=VolcanoOperatorSpec)
    """Volcano's scheduler, controllers and webhook, on every cluster."""
    operator_overrides: dict[ClusterName, VolcanoOperatorSpec] = Field(default_factory=dict)
    """Keys of `operator` that differ on one cluster."""
    scheduler: SchedulerSpec = Field(default_factory=SchedulerSpec)
    """How pods are placed and evicted."""
    topology: TopologySpec | None = None
    """Which nodes are close on the network. `{}` relies on HyperNodes that someone else makes."""
    load_aware: LoadAwareSpec | None = None
    """Keeps pods off nodes that are measured to be busy. Left out, only requests count."""
    queues: dict[Name, QueueSpec] = Field(default_factory=dict)
    """Queues by name, on every cluster. `default` edits Volcano's own."""
    existing_queues: Annotated[list[Name] | dict[Name, QueueSpec], _NAMES_OR_LIMITS] = Field(
        default_factory=list
    )
    """Queues that someone else owns, which workloads may name. As a map it states their limits,
    for the checks alone."""
    priority_classes: dict[ObjectName, PriorityClassSpec] = Field(default_factory=dict)
    """Priority classes by name, on every cluster."""
    existing_priority_classes: list[ObjectName] = Field(default_factory=list)
    """Priority classes that someone else owns, which workloads may name."""
    defaults: Defaults = Field(default_factory=dict)
    """Keys for each of its jobs, over those of `rayfleet:defaults`."""
    jobs: dict[VolcanoJobName, VolcanoJobSpec] = Field(default_factory=dict)
    """Volcano Jobs by name."""

    @property
    def has_absolute_shares(self) -> bool:
        return any(queue.has_absolute_share for queue in self.queues.values())

    def problems(self) -> Iterator[Problem]:
        yield from queue_problems(self.queues)
        yield from priority_class_problems(self.priority_classes)
        for name, job in self.jobs.items():
            yield from (problem.under("jobs", name) for problem in job.name_problems(name))


def priority_class_problems(names: Iterable[str]) -> Iterator[Problem]:
    for name in names:
        if name.startswith("system-"):
            yield Problem(
                ("priorityClasses", name),
                "Kubernetes reserves names that start with 'system-'.",
                "Rename it.",
            )


def queue_problems(queues: Mapping[str, QueueSpec]) -> Iterator[Problem]:
    if "root" in queues:
        yield Problem(("queues", "root"), "The root queue cannot be edited.", "Rename it.")
        return
    try:
        parents_first(queues)
    except CycleError as error:
        cycle = error.args[1]
        yield Problem(
            ("queues", cycle[0], "parent"),
            f"The parents form a circle: {' -> '.join(cycle)}.",
            "Remove one of them.",
        )
    absolute = any(queue.has_absolute_share for queue in queues.values())
    for name, queue in queues.items():
        if absolute and queue.weight != 1:
            yield Problem(
                ("queues", name, "weight"),
                "Queues share either by weight, or by deserved and parent. This stack uses "
                "the latter, so the weight would be ignored.",
                "Give this queue a deserved amount instead.",
            )


def parents_first(queues: Mapping[str, QueueSpec]) -> list[str]:
    parents = {name: [queue.parent] for name, queue in sorted(queues.items())}
    return [name for name in TopologicalSorter(parents).static_order() if name in queues]
