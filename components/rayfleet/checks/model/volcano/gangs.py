"""The queue, priority class and topology of a workload of any kind."""

from dataclasses import dataclass

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.scope import Subject, per_subject
from rayfleet.checks.templates import (
    OTHER_TEMPLATES,
    WORKLOAD_KINDS,
    pod_templates,
    volcano_job_spec,
)
from rayfleet.conventions.labels import (
    QUEUE_ANNOTATION,
    QUEUE_LABEL,
    RAY_PRIORITY_LABEL,
    TOPOLOGY_MODE_LABEL,
)

GANG_KINDS = (*kinds.VOLCANO_JOB_KINDS, kinds.POD_GROUP, *kinds.RAY_KINDS)
PLAIN_KINDS = tuple(kind for kind in WORKLOAD_KINDS if kind not in (*GANG_KINDS, *OTHER_TEMPLATES))
FOREIGN_KINDS = tuple(kind for kind in OTHER_TEMPLATES if not kind.startswith("flow."))
QUEUED_KINDS = (*GANG_KINDS, *PLAIN_KINDS, *FOREIGN_KINDS)
"""All whose pods can be in a Volcano queue."""

SELF_SCHEDULED_KINDS = (*PLAIN_KINDS, *(kind for kind in FOREIGN_KINDS if "kubeflow" not in kind))
"""No operator sets the schedulerName of their pods."""


@dataclass(frozen=True)
class Gang:
    queue: Field
    priority_class: Field
    topology: Field
    """A `networkTopology`, or the label or annotation that holds only its mode."""


@per_subject
def gang_of(subject: Subject) -> Gang:
    if subject.kind in kinds.RAY_KINDS:
        labels = subject.body["metadata"]["labels"]
        return Gang(labels[QUEUE_LABEL], labels[RAY_PRIORITY_LABEL], labels[TOPOLOGY_MODE_LABEL])
    if subject.kind in PLAIN_KINDS:
        annotations = pod_templates(subject)[0].template["metadata"]["annotations"]
        return Gang(annotations[QUEUE_ANNOTATION], Field(None), annotations[TOPOLOGY_MODE_LABEL])
    if subject.kind in FOREIGN_KINDS:
        policy = subject.body["spec"]["runPolicy"]["schedulingPolicy"]
        holders = (*(pod.template for pod in pod_templates(subject)), subject.body)
        queues = [holder["metadata"]["annotations"][QUEUE_ANNOTATION] for holder in holders]
        queue = policy["queue"] or next(filter(None, queues), queues[0])
        return Gang(queue, policy["priorityClass"], Field(None))
    spec = volcano_job_spec(subject)
    return Gang(spec["queue"], spec["priorityClassName"], spec["networkTopology"])
