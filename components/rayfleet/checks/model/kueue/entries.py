"""Where a workload names a LocalQueue, and the ClusterQueue that this leads to."""

from collections import defaultdict
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import find_one, known, namespace_of
from rayfleet.checks.model.kueue.quotas import Member, quota_tree
from rayfleet.checks.scope import Scope, Subject, per_subject
from rayfleet.checks.templates import OTHER_TEMPLATES, pod_templates, ray_job_spec
from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.spec.problems import nearest

FRAMEWORKS = {
    kinds.RAY_CLUSTER: "ray.io/raycluster",
    kinds.RAY_JOB: "ray.io/rayjob",
    kinds.RAY_SERVICE: "ray.io/rayservice",
    kinds.DEPLOYMENT: "deployment",
    kinds.STATEFUL_SET: "statefulset",
    "batch/Job": "batch/job",
    **{
        kind: kind.lower()
        for kind in OTHER_TEMPLATES
        if kind.startswith(("kubeflow.org/", "jobset.", "leaderworkerset."))
    },
}
"""The kinds whose own label Kueue reads, each with its name in Kueue's configuration."""

PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
ON_THE_PODS = f"put {KUEUE_QUEUE_LABEL} on the workers' templates instead"
_MAX_COMPARED = 100


class Entry(NamedTuple):
    """A LocalQueue's name, on a workload or on one of its pod templates."""

    at: Field
    name: str
    template: Field | None = None


def label_of(owner: Field) -> Field:
    return owner["metadata"]["labels"][KUEUE_QUEUE_LABEL]


@per_subject
def own_entry(subject: Subject, scope: Scope) -> Entry | None:
    """Set where Kueue manages the object itself."""
    holder = (
        subject.body["spec"]["jobTemplate"] if subject.kind == "batch/CronJob" else subject.body
    )
    if subject.kind not in (*FRAMEWORKS, "batch/CronJob") or _runs_on_another_cluster(subject):
        return None
    at = label_of(holder)
    name = known(at) or _default_queue(subject, scope)
    return Entry(at, name) if name else None


@per_subject
def entries_of(subject: Subject, scope: Scope) -> list[Entry]:
    if own := own_entry(subject, scope):
        return [own]
    default = _default_queue(subject, scope)
    labels = ((pod.template, label_of(pod.template)) for pod in pod_templates(subject))
    return [Entry(at, name, template) for template, at in labels if (name := known(at) or default)]


def _default_queue(subject: Subject, scope: Scope) -> str:
    """A LocalQueue named `default` takes all jobs and pods of its namespace that name none."""
    return "default" if scope.find(kinds.LOCAL_QUEUE, "default", subject.namespace) else ""


def _runs_on_another_cluster(subject: Subject) -> bool:
    job = ray_job_spec(subject) if subject.kind == kinds.RAY_JOB else Field(None)
    return bool(job["clusterSelector"].raw) and not job["rayClusterSpec"]


def local_queues_in(scope: Scope) -> dict[str, list[str]]:
    """Their names, by namespace."""
    found = defaultdict(list)
    for queue in scope.of_kind(kinds.LOCAL_QUEUE):
        found[namespace_of(queue)].append(queue.name)
    return dict(found)


def meant_queue(name: str, subject: Subject, scope: Scope) -> str | None:
    """The LocalQueue of this name, or else the one that the name looks like a misspelling of."""
    if scope.find(kinds.LOCAL_QUEUE, name, subject.namespace):
        return name
    names = scope.derived(local_queues_in).get(namespace_of(subject), [])
    return nearest(name, names[:_MAX_COMPARED], 0.85)


def cluster_queue(local: str | None, subject: Subject, scope: Scope) -> Member | None:
    queue = find_one(scope, kinds.LOCAL_QUEUE, local, subject.namespace) if local else None
    name = known(queue.body["spec"]["clusterQueue"]) if queue else ""
    return scope.derived(quota_tree).queues.get(name)
