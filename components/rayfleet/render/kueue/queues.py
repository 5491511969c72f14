"""ResourceFlavors, Cohorts, ClusterQueues and LocalQueues."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from rayfleet.render.bundle import Data, Manifest, NodeShape
from rayfleet.render.kueue.admission import Admission
from rayfleet.render.kueue.flavors import Flavor, flavors_of
from rayfleet.render.kueue.objects import (
    API_VERSION,
    render_cluster_queue,
    render_flavor,
    resource_groups,
)
from rayfleet.render.kueue.quotas import (
    DEFAULT,
    ROOT,
    Division,
    Quota,
    children_of,
    own_queues,
)
from rayfleet.render.objects import FORCE_APPLY, kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.volcano.section import parents_first

ROOT_COHORT = "rayfleet"

# Kueue's controller rewrites its objects when it adds a finalizer, and then owns some fields.
_UNTIL_ACTIVE = FORCE_APPLY | {
    "pulumi.com/waitFor": "condition=Active",
    "pulumi.com/timeoutSeconds": "180",
}
_LOWEST_PRIORITY = -(2**31)


def object_name(queue: str) -> str:
    """A LocalQueue named `default` would take over every pod and job of its namespace."""
    return {DEFAULT: "rayfleet-default", ROOT: ROOT_COHORT}.get(queue, queue)


def admission_of(spec: KueueSpec, *, with_volcano: bool = False) -> Admission:
    """For `Platform.kueue`, which sends workloads through this Kueue."""
    local = {name: object_name(name) for name in leaf_queues(spec)}
    local |= {name: name for name in spec.existing_queues}
    return Admission(local, with_volcano, spec.operator.has_own_config)


def leaf_queues(spec: KueueSpec) -> list[str]:
    queues = own_queues(spec)
    return sorted(name for name in queues if not children_of(name, queues))


def render_local_queues(queues: Iterable[str], namespace: str) -> list[Manifest]:
    def local_queue(name: str) -> Data:
        spec = {"clusterQueue": name}
        return kubernetes_object(API_VERSION, "LocalQueue", name, namespace, spec=spec)

    return [Manifest(local_queue(object_name(queue)), ("kueue",)) for queue in sorted(set(queues))]


@dataclass(frozen=True)
class QueueObjects:
    """One cluster's. Each property's objects refer only to those of the properties above it."""

    spec: KueueSpec
    pools: Sequence[NodeShape]

    def __iter__(self) -> Iterator[Manifest]:
        return iter((*self.flavors, *self.cohorts, *self.cluster_queues))

    @property
    def flavors(self) -> list[Manifest]:
        stated = [render_flavor(*item) for item in sorted(self.spec.flavors.items())]
        return stated + [Manifest(_flavor(flavor), ("kueue",)) for flavor in self._flavors]

    @property
    def cohorts(self) -> list[Manifest]:
        queues = own_queues(self.spec)
        parents = [name for name in parents_first(queues) if children_of(name, queues)]
        return [self._cohort(name) for name in (ROOT, *parents) if queues]

    @property
    def cluster_queues(self) -> list[Manifest]:
        stated = [render_cluster_queue(*item) for item in sorted(self.spec.cluster_queues.items())]
        return stated + [self._cluster_queue(name) for name in leaf_queues(self.spec)]

    @cached_property
    def _flavors(self) -> list[Flavor]:
        return flavors_of(self.spec, self.pools) if own_queues(self.spec) else []

    @cached_property
    def _divisions(self) -> list[list[Division]]:
        """For each flavor, one for each of its resources."""
        return [
            [Division(self.spec, self.pools, flavor, resource) for resource in flavor.capacity]
            for flavor in self._flavors
        ]

    def _cohort(self, name: str) -> Manifest:
        groups = self._resource_groups(lambda division: division.of_cohort(name))
        spec = present(parentName=self._parent(name), resourceGroups=groups)
        return self._manifest("Cohort", name, spec, FORCE_APPLY)

    def _cluster_queue(self, name: str) -> Manifest:
        spec = {
            "cohortName": self._parent(name),
            # A namespace may use it if it has a LocalQueue for it.
            "namespaceSelector": {},
            "preemption": self._preemption(),
            "resourceGroups": self._resource_groups(
                lambda division: division.of_leaf(name) if division.serves(name) else None
            ),
        }
        return self._manifest("ClusterQueue", name, spec, _UNTIL_ACTIVE)

    def _preemption(self) -> Data:
        preempts, reclaims = self.spec.preempt is not False, self.spec.reclaim is not False
        # Without this policy, a workload larger than its queue's share preempts nothing. The
        # threshold keeps it from taking victims in other queues.
        borrowing = {"policy": "LowerPriority", "maxPriorityThreshold": _LOWEST_PRIORITY}
        return {
            "withinClusterQueue": "LowerPriority" if preempts else "Never",
            "reclaimWithinCohort": "Any" if reclaims else "Never",
            "borrowWithinCohort": borrowing if preempts and reclaims else {"policy": "Never"},
        }

    def _parent(self, name: str) -> str | None:
        queues = own_queues(self.spec)
        if name == ROOT:
            return None
        return object_name(queues[name].parent if queues[name].parent in queues else ROOT)

    def _resource_groups(self, quota_of: Callable[[Division], Quota | None]) -> list[Data]:
        return resource_groups(
            (flavor.name, {one.resource: quota for one in divisions if (quota := quota_of(one))})
            for flavor, divisions in zip(self._flavors, self._divisions, strict=True)
        )

    def _manifest(self, kind: str, name: str, spec: Data, annotations: Data) -> Manifest:
        body = kubernetes_object(
            API_VERSION, kind, object_name(name), annotations=annotations, spec=spec
        )
        if name not in self.spec.queues:
            return Manifest(body, ("kueue",))
        origin = ("kueue", "queues", name)
        return Manifest(patched_object(body, self.spec.queues[name].patch, origin), origin)


def _flavor(flavor: Flavor) -> Data:
    taints = [present(key=t.key, value=t.value or None, effect=t.effect) for t in flavor.taints]
    spec = present(nodeLabels=dict(flavor.labels), nodeTaints=taints)
    return kubernetes_object(
        API_VERSION, "ResourceFlavor", flavor.name, annotations=FORCE_APPLY, spec=spec
    )
