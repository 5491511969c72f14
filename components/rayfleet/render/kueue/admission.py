"""The labels and annotations that make a workload wait for its quota in Kueue.

Kueue can suspend a whole RayCluster or RayService too, but it then writes into their pod
templates, so that the next `pulumi up` would restart them, and it evicts their heads. So only a
job is suspended. Of everything else, Kueue holds the pods behind a scheduling gate, and node
autoscalers ignore gated pods.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rayfleet.conventions.labels import (
    KUEUE_ELASTIC_ANNOTATION,
    KUEUE_GROUP_LABEL,
    KUEUE_GROUP_SIZE_ANNOTATION,
    KUEUE_QUEUE_LABEL,
)
from rayfleet.render.bundle import Data
from rayfleet.render.objects import revision_of
from rayfleet.render.patch import merged
from rayfleet.render.pod_specs import containers, map_at, maps_in, pod_templates, ray_cluster_in
from rayfleet.render.ray.revision import cluster_revision
from rayfleet.spec.karmada.placement import PlacementSpec

# A Workload has at most 8 sets of pods. In a RayJob, the head and the submitter are two.
_MOST_SETS = 8
_MOST_GROUPS = 6
# Kueue would otherwise give each pod a finalizer. Volcano could then never reuse a pod's name,
# and no pod could be deleted once Kueue is gone.
_MANAGED_LABEL = {"kueue.x-k8s.io/managed": "true"}
_WITHOUT_FINALIZER = {"kueue.x-k8s.io/pod-suspending-parent": "rayfleet"}
_NEVER_FINISHES = {"kueue.x-k8s.io/pod-group-serving": "true"}
_FINISHES_WITH_ITS_PODS = {"kueue.x-k8s.io/retriable-in-group": "false"}


@dataclass(frozen=True)
class Admission:
    """What a cluster's workloads need to know about its Kueue."""

    local_queues: Mapping[str, str]
    """For each queue that a workload may name, its LocalQueue."""
    with_volcano: bool = False
    is_configured: bool = True
    """Whether rayfleet writes Kueue's configuration, which elastic and Volcano Jobs rely on."""
    namespace_queues: Mapping[str, str] = field(default_factory=dict)
    """For each team's namespace, the queue of workloads that name none."""

    def takes_volcano_job(self, queue: str | None) -> bool:
        return self.is_configured and (queue or "default") in self.local_queues


def send_through_kueue(
    body: Data, admission: Admission, queue: str | None, placement: PlacementSpec | None = None
) -> None:
    """Edits a Ray object or a Volcano Job in place. One that names a LocalQueue is left alone.

    Karmada would undo the suspension of a placed job, and decides the size of a divided one.
    """
    local = admission.local_queues.get(queue or "default")
    labelled = (map_at(one, "metadata", "labels") for one in (body, *pod_templates(body)))
    if local is None or any(KUEUE_QUEUE_LABEL in labels for labels in labelled):
        return
    is_divided = bool(placement and placement.is_divided)
    if cluster := ray_cluster_in(body):
        if body["kind"] == "RayJob" and not placement and _is_suspendable(body, admission):
            _suspend_job(body, local)
        else:
            _gate_ray_pods(body, cluster, local, is_divided)
    elif body["kind"] == "Job" and admission.takes_volcano_job(queue):
        _gate_tasks(body, local, is_divided)


def _is_suspendable(job: Data, admission: Admission) -> bool:
    """Kueue frees the quota when the job ends, so its cluster must go then too."""
    spec, cluster = map_at(job, "spec"), ray_cluster_in(job)
    groups = maps_in(cluster.get("workerGroupSpecs"))
    if not spec.get("shutdownAfterJobFinishes") or spec.get("ttlSecondsAfterFinished"):
        return False
    if len(groups) > _MOST_GROUPS or any(group.get("groupName") == "head" for group in groups):
        return False
    # An elastic job grows by all that it asks for or by nothing. That pays only for a gang.
    is_gang = sum(_least(group) for group in groups) > 1
    return not cluster.get("enableInTreeAutoscaling") or (is_gang and admission.is_configured)


def _suspend_job(job: Data, local: str) -> None:
    """Kueue's webhook sets `suspend`. If it were rendered, a later apply would stop the job."""
    cluster = ray_cluster_in(job)
    _mark(job, {KUEUE_QUEUE_LABEL: local}, {})
    # A running job's label cannot change. With this, its revision does, and it is made anew.
    _mark(map_at(cluster, "headGroupSpec", "template"), {}, {"rayfleet.io/local-queue": local})
    if cluster.get("enableInTreeAutoscaling"):
        _mark(job, {}, {KUEUE_ELASTIC_ANNOTATION: "true"})
        for group in maps_in(cluster.get("workerGroupSpecs")):
            # Kueue counts `replicas`, and KubeRay starts `minReplicas`.
            group.setdefault("replicas", group.get("minReplicas", 0))


def _gate_ray_pods(body: Data, cluster: Data, local: str, is_divided: bool) -> None:
    """A head without GPUs stays outside, since evicting it would lose the whole cluster."""
    head = map_at(cluster, "headGroupSpec", "template")
    groups = maps_in(cluster.get("workerGroupSpecs"))
    sets = [(map_at(group, "template"), _least(group)) for group in groups]
    sets += [(head, 1)] if _has_devices(head) else []
    size = sum(count for _, count in sets)
    # The runs of a schedule overlap, and would share one group's name.
    varies = cluster.get("enableInTreeAutoscaling") or is_divided or body["kind"] == "RayCronJob"
    if varies or size < 2 or len(sets) > _MOST_SETS:
        _gate([template for template, _ in sets], local)
        return
    # An upgrade runs two clusters at once, and each needs a group of its own.
    labels = map_at(body, "metadata", "labels")
    version = [body["kind"], cluster_revision(cluster), labels, [count for _, count in sets]]
    _gate_together(body, sets, local, revision_of(version), _NEVER_FINISHES)


def _gate_tasks(job: Data, local: str, is_divided: bool) -> None:
    """Volcano creates a task's pods only once those that it depends on run. Its MPI plugin makes
    the master such a task."""
    spec = map_at(job, "spec")
    mpi = map_at(spec, "plugins").get("mpi")
    flags = dict(str(flag).partition("=")[::2] for flag in mpi) if isinstance(mpi, list) else None
    master = None if flags is None else flags.get("--master", "master")
    tasks = maps_in(spec.get("tasks"))
    late = [task for task in tasks if task.get("dependsOn") or task.get("name") == master]
    sets = [(map_at(t, "template"), _count(t, "replicas", 0)) for t in tasks if t not in late]
    if sum(count for _, count in sets) > 1 and len(sets) <= _MOST_SETS and not is_divided:
        _gate_together(job, sets, local, revision_of(spec), _FINISHES_WITH_ITS_PODS)
        tasks = late
    _gate([map_at(task, "template") for task in tasks], local)


def _gate_together(
    body: Data, sets: Sequence[tuple[Data, int]], local: str, version: str, annotations: Data
) -> None:
    name = f"{body['metadata']['name'][:50].rstrip('-')}-{version[:8]}"
    size = {KUEUE_GROUP_SIZE_ANNOTATION: str(sum(count for _, count in sets))}
    _gate([template for template, _ in sets], local)
    for template, _ in sets:
        _mark(template, {KUEUE_GROUP_LABEL: name}, size | annotations)


def _gate(templates: Sequence[Data], local: str) -> None:
    for template in templates:
        _mark(template, {KUEUE_QUEUE_LABEL: local} | _MANAGED_LABEL, _WITHOUT_FINALIZER)


def _mark(owner: Data, labels: Data, annotations: Data) -> None:
    marks = {
        key: value for key, value in (("labels", labels), ("annotations", annotations)) if value
    }
    owner["metadata"] = merged(owner.get("metadata"), marks)


def _least(group: Data) -> int:
    replicas = max(_count(group, "replicas", 0), _count(group, "minReplicas", 0))
    replicas = min(replicas, _count(group, "maxReplicas", replicas))
    return 0 if group.get("suspend") else replicas * _count(group, "numOfHosts", 1)


def _count(owner: Data, key: str, default: int) -> int:
    value = owner.get(key)
    return int(value) if isinstance(value, int | float) else default


def _has_devices(template: Data) -> bool:
    limits = (map_at(container, "resources", "limits") for container in containers(template))
    return any("/" in resource for amounts in limits for resource in amounts)
