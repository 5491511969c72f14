"""A snapshot of one object and of what it made. The observer fills it, the diagnosis reads it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from rayfleet.conventions.labels import RAY_CLUSTER_LABEL, RAY_GROUP_LABEL, VOLCANO_TASK_LABEL
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.objects import REVISION_ANNOTATION

HELM_RELEASE = "Release"
HEAD_GROUP = "headgroup"

_GROUP_LABELS = (RAY_GROUP_LABEL, VOLCANO_TASK_LABEL)
_MOST_CASES = 12


@dataclass(frozen=True)
class Target:
    api_version: str
    kind: str
    namespace: str | None
    name: str

    @classmethod
    def of(cls, body: Data) -> "Target":
        metadata = body["metadata"]
        return cls(body["apiVersion"], body["kind"], metadata.get("namespace"), metadata["name"])

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"


@dataclass(frozen=True)
class Exit:
    """One end of a container that nobody asked to stop. The pod may be gone by now."""

    pod: Data
    container: str
    state: Data
    """Kubernetes' `terminated`: exitCode, reason and finishedAt."""
    restarts: int
    log: tuple[str, ...] = ()
    """Its last lines, with secrets masked."""


@dataclass(frozen=True)
class Surroundings:
    """What decides whether a workload's pods get a place. None is what could not be read."""

    pools: list[NodeShape] = field(default_factory=list)
    """As the platform publishes them."""
    nodes: list[Data] | None = None
    queues: list[Data] | None = None
    gangs: list[Data] = field(default_factory=list)
    """The PodGroups of all namespaces, or else of the workload's."""
    neighbours: list[Data] = field(default_factory=list)
    """The pods of the namespace that have not ended."""
    node_pools: list[Data] = field(default_factory=list)
    node_claims: list[Data] = field(default_factory=list)
    kueue_workloads: list[Data] | None = None
    local_queues: list[Data] | None = None
    cluster_queues: list[Data] = field(default_factory=list)


@dataclass(frozen=True)
class RayState:
    """Rows of Ray's state API."""

    tasks: list[Data]
    """Those that wait for a node."""
    actors: list[Data]
    placement_groups: list[Data]
    killed_workers: list[Data]
    """By Ray's memory monitor."""
    job: Data | None = None
    """Ray's record of the workload, if that is a job on a cluster that others share."""


@dataclass(frozen=True)
class Observation:
    subject: Data
    cluster: Data | None = None
    """For a Ray workload: itself, or its newest RayCluster."""
    pods: list[Data] = field(default_factory=list)
    claims: list[Data] = field(default_factory=list)
    gang: Data | None = None
    """The PodGroup, under Volcano."""
    events: list[Data] = field(default_factory=list)
    """Oldest first. Of the pods, only the first in each of `unready_cases` has its events here."""
    exits: list[Exit] = field(default_factory=list)
    """Oldest first: all that the observer has seen since it started."""
    submitter: Data | None = None
    """A RayJob's Kubernetes Job."""
    gateway: Data | None = None
    """That of a RayService with incremental upgrades."""
    around: Surroundings = field(default_factory=Surroundings)
    """Read only while pods are missing or unscheduled."""
    ray: RayState | None = None
    unread: list[str] = field(default_factory=list)
    """Each source that was needed and failed, with the reason."""
    now: datetime = field(default_factory=partial(datetime.now, UTC))

    def age(self, time: str | None) -> float:
        """In seconds. 0 for no time."""
        return (self.now - datetime.fromisoformat(time)).total_seconds() if time else 0

    def events_of(self, *owners: Data | None) -> list[Data]:
        uids = {at(owner, "metadata", "uid") for owner in owners}
        return [event for event in self.events if at(event, "involvedObject", "uid") in uids]


def unready_cases(pods: Iterable[Data]) -> list[list[Data]]:
    """The pods that are not ready, grouped by state: a thousand of them cost no more than one."""
    cases: dict[object, list[Data]] = {}
    for pod in pods:
        if not is_ready(pod) and not is_leaving(pod):
            states = [
                (name, state.get("reason"))
                for status in container_statuses(pod)
                for name, state in status.get("state", {}).items()
            ]
            key = (group_of(pod), condition(pod, "PodScheduled").get("reason"), *states)
            cases.setdefault(key, []).append(pod)
    return list(cases.values())[:_MOST_CASES]


def group_of(pod: Data) -> str | None:
    """Its Ray group or its Volcano task."""
    return next(filter(None, (at(pod, "metadata", "labels", key) for key in _GROUP_LABELS)), None)


def is_ready(pod: Data) -> bool:
    """Or done, in a job."""
    return holds(pod, "Ready") or at(pod, "status", "phase") == "Succeeded"


def is_unscheduled(pod: Data) -> bool:
    return not at(pod, "spec", "nodeName") and not is_leaving(pod)


def is_suspended(workload: Data) -> bool:
    spec = workload.get("spec")
    return bool(at(spec, "suspend") or at(spec, "rayClusterConfig", "suspend"))


def name_of(body: Data) -> str:
    return str(body["metadata"]["name"])


def revision_in(pod: Any) -> Any:
    """Of a pod, or of a template."""
    return at(pod, "metadata", "annotations", REVISION_ANNOTATION)


def event_time(event: Data) -> str:
    last = at(event, "series", "lastObservedTime") or event.get("lastTimestamp")
    return str(last or event.get("eventTime") or "")


def is_leaving(pod: Data) -> bool:
    return bool(at(pod, "metadata", "deletionTimestamp")) or holds(pod, "DisruptionTarget")


def container_statuses(pod: Data) -> list[Data]:
    """In the order of the spec, init containers first. The kubelet sorts them by name."""
    return [
        status
        for part in ("initContainer", "container")
        for container in at(pod, "spec", f"{part}s") or ()
        for status in at(pod, "status", f"{part}Statuses") or ()
        if status["name"] == container["name"]
    ]


def claim_names(pod: Data) -> list[str]:
    volumes = at(pod, "spec", "volumes") or ()
    return list(filter(None, (at(v, "persistentVolumeClaim", "claimName") for v in volumes)))


def ray_cluster_name(workload: Data) -> str | None:
    if workload["kind"] == "RayCluster":
        return str(workload["metadata"]["name"])
    status = newest_service_status(workload) or workload.get("status")
    selected = at(workload, "spec", "clusterSelector", RAY_CLUSTER_LABEL)
    return at(status, "rayClusterName") or selected or None


def newest_service_status(service: Data) -> Any:
    pending = at(service, "status", "pendingServiceStatus")
    return (
        pending if at(pending, "rayClusterName") else at(service, "status", "activeServiceStatus")
    )


def holds(owner: Data | None, kind: str) -> bool:
    return condition(owner, kind).get("status") == "True"


def condition(owner: Data | None, kind: str) -> Data:
    return next((c for c in at(owner, "status", "conditions") or [] if c.get("type") == kind), {})


def at(data: Any, *path: str) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data
