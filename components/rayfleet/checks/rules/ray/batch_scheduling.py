"""Ray objects under a batch scheduler, and the labels and annotations that KubeRay reads."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.ray.cluster import JOB_KINDS, cluster_of
from rayfleet.checks.model.ray.operator import operator_for
from rayfleet.checks.model.teams import namespace_queue
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import (
    QUEUE_ANNOTATION,
    QUEUE_LABEL,
    RAY_PRIORITY_LABEL,
    TOPOLOGY_MODE_LABEL,
    TOPOLOGY_TIER_LABEL,
)
from rayfleet.spec.problems import shown

_VOLCANO_LABELS = (QUEUE_LABEL, RAY_PRIORITY_LABEL, TOPOLOGY_MODE_LABEL, TOPOLOGY_TIER_LABEL)
_ANNOTATIONS = (
    "ray.io/ft-enabled", "ray.io/external-storage-namespace", "ray.io/overwrite-container-cmd",
    "ray.io/enable-serve-service", "ray.io/initializing-timeout",
)  # fmt: skip
_LOOKALIKES = {
    QUEUE_ANNOTATION: QUEUE_LABEL,
    "scheduling.volcano.sh/queue": QUEUE_LABEL,
    "volcano.sh/queue": QUEUE_LABEL,
    "ray.io/queue-name": QUEUE_LABEL,
    "volcano.sh/priority-class-name": RAY_PRIORITY_LABEL,
    "volcano.sh/network-topology-highest-tier": TOPOLOGY_TIER_LABEL,
}
_MEANT = {**_LOOKALIKES, **{label: label for label in _VOLCANO_LABELS}}


@rule("ray/misplaced-metadata", *kinds.RAY_KINDS)
def misplaced_metadata(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The labels and annotations that KubeRay reads are where it reads them.

    The queue, priority class and topology are labels on the Ray object's own metadata. As
    annotations, under another key or on a pod template they are ignored, and the gang goes to the
    queue `default`. The `ray.io/ft-enabled` family are annotations.
    """
    cluster = cluster_of(subject)
    labels, annotations = cluster.metadata["labels"], cluster.metadata["annotations"]
    places = [labels, annotations]
    for group in cluster.groups:
        if metadata := group.spec["template"]["metadata"]:
            places += (metadata["labels"], metadata["annotations"])
    for place in places:
        for key in filter(_MEANT.__contains__, mapping(place)):
            if not labels[_MEANT[key]]:
                yield warning(
                    place[key],
                    f"KubeRay does not read {key} here, so it never reaches the PodGroup.",
                    f"Write it as the label {_MEANT[key]} in the object's own metadata.labels.",
                )
    for key in filter(_ANNOTATIONS.__contains__, mapping(labels)):
        if not annotations[key]:
            yield warning(
                labels[key],
                f"KubeRay reads {key} as an annotation, not as a label.",
                "Move it to metadata.annotations.",
            )


@rule("ray/batch-scheduler-off", *kinds.RAY_KINDS, needs_others=True)
def batch_scheduler_off(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray object that asks for Volcano has an operator that uses Volcano.

    The choice is operator-wide. Without it, KubeRay ignores the labels and makes no PodGroup, so
    the pods start one by one, outside every queue.
    """
    labels = subject.body["metadata"]["labels"]
    if not labels:
        return
    asking = labels[QUEUE_LABEL] or labels[TOPOLOGY_MODE_LABEL]
    if not asking and labels["ray.io/scheduler-name"].raw == "volcano":
        asking = labels["ray.io/scheduler-name"]
    operator = operator_for(subject, scope) if asking else None
    if operator and operator.batch_scheduler != "volcano":
        yield error(
            asking,
            f"The label {asking.path[-1]} is ignored, and there is no gang scheduling: the batch "
            f"scheduler of {operator.subject} is {operator.batch_scheduler or 'not set'}.",
            "Set batchScheduler.name: volcano in the chart (--batch-scheduler=volcano).",
        )


@rule("ray/selector-job-under-volcano", *JOB_KINDS, needs_others=True)
def selector_job_under_volcano(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Under Volcano, a RayJob has a rayClusterSpec.

    KubeRay cannot build a gang for a job with only a clusterSelector, and never starts it.
    """
    cluster = cluster_of(subject)
    if cluster.job["rayClusterSpec"] or not cluster.job["clusterSelector"].raw:
        return
    operator = operator_for(subject, scope)
    certain = operator is not None and operator.batch_scheduler == "volcano"
    if certain or (operator is None and cluster.metadata["labels"][QUEUE_LABEL]):
        yield (error if certain else warning)(
            cluster.job["clusterSelector"],
            "With Volcano as its batch scheduler, KubeRay never starts a RayJob that has a "
            "clusterSelector: gang scheduling needs a rayClusterSpec.",
            "Add a rayClusterSpec whose head has one container with only a name, as rayCluster "
            "in a stack file does. KubeRay makes no pod from it.",
        )


@rule("ray/cron-job-queue-ignored", kinds.RAY_CRON_JOB, needs_others=True)
def cron_job_queue_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A RayCronJob names no queue.

    It passes no labels to its jobs, so they run in the queue `default`, or in a team's namespace
    in the team's first.
    """
    queue = namespace_queue(subject, scope)
    if (at := subject.body["metadata"]["labels"][QUEUE_LABEL]) and at.text() != queue:
        yield error(
            at,
            f"A RayCronJob does not pass {QUEUE_LABEL} to its jobs, which run in '{queue}'.",
            "Remove it, or create labelled RayJobs from a Kubernetes CronJob.",
        )


@rule("ray/invalid-topology-label", *kinds.RAY_KINDS)
def invalid_topology_label(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The topology labels hold a mode, `hard` or `soft`, and a whole number as the tier.

    With anything else the PodGroup cannot be made, and no pod starts. A tier alone is ignored.
    """
    labels = subject.body["metadata"]["labels"]
    if not labels:
        return
    mode, tier = labels[TOPOLOGY_MODE_LABEL], labels[TOPOLOGY_TIER_LABEL]
    if mode.text() not in (None, "", "hard", "soft"):
        yield error(mode, f"{TOPOLOGY_MODE_LABEL} is {shown(mode.raw)}.", "Use hard or soft.")
    if tier and not mode:
        yield warning(
            tier, f"{TOPOLOGY_TIER_LABEL} is read only with a mode.", f"Add {TOPOLOGY_MODE_LABEL}."
        )
    elif not (tier.text() or "0").isdigit():
        yield error(tier, f"{TOPOLOGY_TIER_LABEL} is {shown(tier.raw)}.", "Use the tier's number.")
