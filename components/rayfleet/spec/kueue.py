"""The rayfleet:kueue section."""

from collections.abc import Iterator, Mapping
from typing import Self

from pydantic import Field
from pydantic.alias_generators import to_camel

from rayfleet.spec.base import Spec
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.kueue_objects import ClusterQueueSpec, FlavorSpec
from rayfleet.spec.operator import OperatorSpec
from rayfleet.spec.problems import Problem, choices
from rayfleet.spec.references import ClusterName
from rayfleet.spec.resources import Resources
from rayfleet.spec.values import Name, ObjectName
from rayfleet.spec.volcano.queue import PriorityClassSpec, QueueSpec
from rayfleet.spec.volcano.section import VolcanoSpec, priority_class_problems, queue_problems

_OWN_QUEUE_KEYS = {"pools", "patch"}
_VOLCANOS_KEYS = {"priority_classes", "existing_priority_classes"}


class KueueOperatorSpec(OperatorSpec):
    namespace: Name = "kueue-system"
    """Where Kueue runs."""
    manage_config: bool = False
    """With `install: false`, true still writes Kueue's configuration, which it reads when it next
    starts."""
    config_map: ObjectName = "kueue-manager-config"
    """The ConfigMap that `manageConfig` writes to."""

    @property
    def has_own_config(self) -> bool:
        return self.install or self.manage_config


class KueueQueueSpec(QueueSpec):
    guarantee: Resources = Field(default_factory=dict)
    """The part of its share that is never lent."""
    reclaimable: bool = True
    """False keeps it from borrowing, so that nothing is ever taken back from it."""
    pools: list[Name] = Field(default_factory=list)
    """The GPU pools that it may use. Left out, all."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered ClusterQueue, or over the Cohort of a queue with children."""

    def ignored_amounts(self) -> Iterator[Problem]:
        for key in ("guarantee", "deserved", "capability"):
            if "pods" in getattr(self, key):
                message = "rayfleet's queues do not count pods."
                yield Problem((key, "pods"), message, "Remove it, or use a ResourceQuota.")
        for key, is_set in (("adopted", self.adopted), ("handBack", self.hand_back)):
            if is_set:
                message = "A queue here stands for several of Kueue's objects."
                yield Problem((key,), message, "`rayfleet import` writes them as clusterQueues.")
        if self.priority:
            message = "Kueue has no order among queues."
            yield Problem(("priority",), message, "Give its workloads a priority class instead.")


class KueueSpec(Spec):
    operator: KueueOperatorSpec = Field(default_factory=KueueOperatorSpec)
    """Kueue's controller and webhook, on every cluster."""
    operator_overrides: dict[ClusterName, KueueOperatorSpec] = Field(default_factory=dict)
    """Keys of `operator` that differ on one cluster."""
    queues: dict[Name, KueueQueueSpec] = Field(default_factory=dict)
    """Queues by name, on every cluster. With Volcano, its queues are Kueue's too, and an entry
    here only adds `pools` or a `patch` to one."""
    existing_queues: list[Name] = Field(default_factory=list)
    """LocalQueues that someone else owns, which workloads in their namespaces may name."""
    cluster_queues: dict[ObjectName, ClusterQueueSpec] = Field(default_factory=dict)
    """ClusterQueues with flavors of your own, in place of all that rayfleet derives from `queues`
    or from Volcano's. Workloads reach them through `existingQueues`."""
    flavors: dict[ObjectName, FlavorSpec] = Field(default_factory=dict)
    """ResourceFlavors by name, for `clusterQueues`."""
    priority_classes: dict[ObjectName, PriorityClassSpec] = Field(default_factory=dict)
    """Priority classes by name, in a stack without Volcano."""
    existing_priority_classes: list[ObjectName] = Field(default_factory=list)
    """Priority classes that someone else owns, in a stack without Volcano."""
    preempt: bool | None = None
    """Whether a higher priority evicts a lower one in the same queue. Left out: as Volcano's
    scheduler, or else true. Where GPU pools grow, Kueue then does it in Volcano's place."""
    reclaim: bool | None = None
    """Whether a queue under its share evicts workloads of queues above theirs. Left out: as
    Volcano's scheduler, or else true. Where GPU pools grow, Kueue then does it in its place."""
    shared_flavor: bool = False
    """True counts the GPUs of all pools as one flavor, and leaves the choice of pool to the
    scheduler. Left out, each pool is a flavor wherever the quotas and workloads allow it."""
    ignored_namespaces: list[Name] = Field(default_factory=list)
    """Namespaces whose pods and jobs start even while Kueue is down, besides the platform's."""
    config: Freeform = Field(default_factory=dict)
    """Merged over Kueue's rendered `Configuration`."""

    @property
    def states_its_objects(self) -> bool:
        return bool(self.cluster_queues or self.flavors)

    def in_front_of(self, volcano: VolcanoSpec) -> Self:
        """This section, with the queues and the eviction settings of Volcano's."""
        queues = {}
        for name, queue in volcano.queues.items():
            own = self.queues.get(name) or KueueQueueSpec()
            if name not in self.existing_queues and not self.states_its_objects:
                quota = {key: value for key, value in queue if key not in _OWN_QUEUE_KEYS}
                queues[name] = own.model_copy(update=quota)
        return self.model_copy(
            update={
                "queues": queues,
                "preempt": volcano.scheduler.preempt if self.preempt is None else self.preempt,
                "reclaim": volcano.scheduler.reclaim if self.reclaim is None else self.reclaim,
                "ignored_namespaces": [*self.ignored_namespaces, volcano.operator.namespace],
            }
        )

    def problems(self) -> Iterator[Problem]:
        yield from queue_problems(self.queues)
        yield from priority_class_problems(self.priority_classes)
        for index, name in enumerate(self.existing_queues):
            if name in self.queues:
                yield Problem(
                    ("existingQueues", index), f"{name} is under queues too.", "Keep one."
                )
        if self.queues and self.states_its_objects:
            message = "rayfleet derives no queues beside flavors or ClusterQueues of your own."
            yield Problem(("queues",), message, "Keep either queues, or flavors and clusterQueues.")
        operators = (self.operator, *self.operator_overrides.values())
        if self.config and not any(operator.has_own_config for operator in operators):
            message = "Someone else installs Kueue, so its configuration is left alone."
            yield Problem(("config",), message, "Remove it, or set operator.manageConfig.")

    def stack_problems(
        self, volcano: VolcanoSpec | None, clusters: Mapping[str, ClusterSpec]
    ) -> Iterator[Problem]:
        pools = [item for cluster in clusters.values() for item in cluster.node_pools.items()]
        gpu_pools = sorted({name for name, pool in pools if pool.physical_gpus})
        for name, queue in sorted(self.queues.items()):
            for index, pool in enumerate(queue.pools):
                if pool not in gpu_pools:
                    fix = choices(pool, gpu_pools) if gpu_pools else "Declare it under nodePools."
                    at = ("queues", name, "pools", index)
                    yield Problem(at, f"There is no GPU pool '{pool}'.", fix)
        if volcano:
            yield from self._stated_twice(volcano)

    def _stated_twice(self, volcano: VolcanoSpec) -> Iterator[Problem]:
        message = "With Volcano, Kueue takes this from Volcano's section, so that both agree."
        for key in sorted(self.model_fields_set & _VOLCANOS_KEYS):
            yield Problem((to_camel(key),), message, "Move it to rayfleet:volcano.")
        for name, queue in sorted(self.queues.items()):
            fix = f"Move it to rayfleet:volcano.queues.{name}."
            if name not in volcano.queues:
                yield Problem(("queues", name), message, fix)
                continue
            for key in sorted(queue.model_fields_set - _OWN_QUEUE_KEYS):
                yield Problem(("queues", name, key), message, fix)
