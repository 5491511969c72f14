"""A workload's references to its queue, PodGroup, priority class and scheduler."""

import re
from collections.abc import Iterator
from itertools import islice

from rayfleet.checks import kinds
from rayfleet.checks.faults.queues import absent_queue
from rayfleet.checks.field import Field
from rayfleet.checks.model.mentions import unused
from rayfleet.checks.model.volcano.gangs import (
    GANG_KINDS,
    PLAIN_KINDS,
    QUEUED_KINDS,
    SELF_SCHEDULED_KINDS,
    gang_of,
)
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.model.volcano.pods import plugin_annotations
from rayfleet.checks.model.volcano.queue_tree import BUILT_IN, ROOT, children_in, queues_in
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates
from rayfleet.conventions.labels import (
    GROUP_NAME_ANNOTATION,
    MIN_MEMBER_ANNOTATION,
    QUEUE_ANNOTATION,
    QUEUE_LABEL,
)
from rayfleet.spec.problems import nearest, shown
from rayfleet.wording import listed

_RENAMED = re.compile(r"--scheduler-name|scheduler_name")
_MEANT = {
    QUEUE_ANNOTATION: QUEUE_ANNOTATION,
    QUEUE_LABEL: QUEUE_ANNOTATION,
    "scheduling.volcano.sh/queue": QUEUE_ANNOTATION,
    GROUP_NAME_ANNOTATION: GROUP_NAME_ANNOTATION,
}
_DEFAULT_SCHEDULER = (None, "", "default-scheduler")
_MAX_COMPARED = 50


@rule("volcano/unknown-queue", *QUEUED_KINDS, needs_others=True)
def unknown_queue(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload's queue exists.

    The webhook refuses a job or PodGroup otherwise, and pods wait. A name that the input lacks is
    a warning if it has a similar or an unused one, and else unchecked.
    """
    at = gang_of(subject).queue
    name = at.text()
    if name and name not in BUILT_IN and name not in scope.derived(queues_in):
        yield absent_queue(at, name, scope)


@rule("volcano/queue-takes-no-jobs", *QUEUED_KINDS, needs_others=True)
def queue_takes_no_jobs(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload's queue is open, is not `root`, and has no children.

    The webhook refuses a job otherwise, and the scheduler leaves a PodGroup pending.
    """
    at = gang_of(subject).queue
    name = at.text() or ("default" if subject.kind in kinds.VOLCANO_JOB_KINDS else "")
    queue = scope.derived(queues_in).get(name)
    children = scope.derived(children_in).get(name)
    if name == ROOT or children:
        fix = (
            f"Use a leaf queue, such as '{children[0].name}'." if children else "Use a leaf queue."
        )
        yield error(
            at, f"The queue '{name}' has child queues, and only a leaf queue takes jobs.", fix
        )
    elif queue and (state := queue.body["status"]["state"].text()) in ("Closed", "Closing"):
        yield error(at, f"The state of the queue '{name}' is {state}.", "Use one that is Open.")


@rule("volcano/unknown-priority-class", *GANG_KINDS, needs_others=True)
def unknown_priority_class(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A gang's priority class is spelt like the one in the input.

    With an unknown one, a job's pods are refused, and a PodGroup gets the default priority.
    """
    at = gang_of(subject).priority_class
    name = at.text()
    if not name or name.startswith("system-") or scope.find(kinds.PRIORITY_CLASS, name):
        return
    if guess := nearest(name, scope.derived(_priority_classes), cutoff=0.7):
        message = f"The PriorityClass {shown(name)} is not in the input."
        yield warning(at, message, f"Did you mean '{guess}'?")


def _priority_classes(scope: Scope) -> list[str]:
    return [subject.name for subject in scope.of_kind(kinds.PRIORITY_CLASS)][:_MAX_COMPARED]


@rule("volcano/not-scheduled-by-volcano", *kinds.VOLCANO_JOB_KINDS, *SELF_SCHEDULED_KINDS)
def not_scheduled_by_volcano(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Pods that name a queue, a gang or what a plugin reads have `schedulerName: volcano`.

    The default scheduler ignores these, so the pods start one by one and outside every limit. A
    task's own schedulerName wins over its job's.
    """
    fix = "Set schedulerName: volcano."
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        job = job_of(subject)
        for at in (job.spec["schedulerName"], *(task.pod["schedulerName"] for task in job.tasks)):
            if at.raw == "default-scheduler":
                message = (
                    "schedulerName is default-scheduler, which ignores the queue and minAvailable."
                )
                yield warning(at, message, fix)
        return
    for pod in pod_templates(subject):
        annotations = pod.template["metadata"]["annotations"]
        asking = annotations[QUEUE_ANNOTATION] or annotations[GROUP_NAME_ANNOTATION]
        asking = asking or subject.body["metadata"]["annotations"][MIN_MEMBER_ANNOTATION]
        asking = asking or next((at for _, at in plugin_annotations(subject)), asking)
        if asking and pod.spec["schedulerName"].text() in _DEFAULT_SCHEDULER:
            yield warning(
                pod.spec["schedulerName"],
                f"{asking.path[-1]} is ignored: without schedulerName: volcano the pods go to the "
                "default scheduler.",
                fix,
            )


@rule("volcano/misplaced-annotation", *kinds.VOLCANO_JOB_KINDS, *PLAIN_KINDS)
def misplaced_annotation(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload names its queue and gang where Volcano reads them.

    For plain pods those are annotations on the pod template, not labels and not the workload's
    own; only `group-min-member` goes on the workload. A Volcano Job has `spec.queue`.
    """
    outer = subject.body["metadata"]
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        queue = job_of(subject).spec["queue"]
        for at, meant in _mentions(outer) if not queue else ():
            if meant == QUEUE_ANNOTATION:
                yield warning(at, f"A Volcano Job ignores {at.path[-1]}.", "Set spec.queue.")
        return
    inner = pod_templates(subject)[0].template["metadata"]
    for at, meant in _mentions(*((inner,) if subject.kind == "Pod" else (inner, outer))):
        if not inner["annotations"][meant] and not outer["ownerReferences"]:
            yield warning(
                at,
                f"Volcano does not read {at.path[-1]} here.",
                f"Write it as the annotation {meant} of the pod template.",
            )
    minimum = inner["annotations"][MIN_MEMBER_ANNOTATION]
    if minimum and subject.kind != "Pod" and not outer["annotations"][MIN_MEMBER_ANNOTATION]:
        yield warning(
            minimum,
            f"Volcano reads {MIN_MEMBER_ANNOTATION} from the workload, not from its pods, so the "
            "gang is 1.",
            "Move it to the workload's own metadata.annotations.",
        )


def _mentions(*places: Field) -> Iterator[tuple[Field, str]]:
    for place in (metadata[key] for metadata in places for key in ("labels", "annotations")):
        if type(place.raw) is dict:
            yield from ((place[key], _MEANT[key]) for key in place.raw if key in _MEANT)


@rule("volcano/unknown-pod-group", *PLAIN_KINDS, needs_others=True)
def unknown_pod_group(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The PodGroup that pods name is in their namespace.

    Volcano makes none for pods that name one, and they wait without an event.
    """
    at = pod_templates(subject)[0].template["metadata"]["annotations"][GROUP_NAME_ANNOTATION]
    name = at.text()
    if not name or subject.body["metadata"]["ownerReferences"]:
        return
    if scope.find(kinds.POD_GROUP, name, subject.namespace):
        return
    groups = scope.derived(_pod_groups)
    message = f"The PodGroup {shown(name)} is not in the input, in the pods' namespace."
    if (
        guess := name
        if name in groups
        else nearest(name, islice(groups, _MAX_COMPARED), cutoff=0.7)
    ):
        yield warning(at, message, f"Did you mean {groups[guess]}? It must share their namespace.")
    elif spare := unused(scope, kinds.POD_GROUP, subject.namespace):
        yield warning(at, message, f"Create it, or use {listed(spare)}.")
    else:
        yield unchecked(at, message, "Check it together with its PodGroup.")


def _pod_groups(scope: Scope) -> dict[str, Subject]:
    return {group.name: group for group in scope.of_kind(kinds.POD_GROUP)}


@rule("volcano/misspelt-scheduler", *WORKLOAD_KINDS, needs_others=True)
def misspelt_scheduler(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A schedulerName that is nearly `volcano` is one that a scheduler answers to.

    Nothing refuses an unknown name. The pods stay Pending, with no event.
    """
    places = [pod.spec["schedulerName"] for pod in pod_templates(subject)]
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        places.append(job_of(subject).spec["schedulerName"])
    for at in places:
        name = at.text()
        if not name or name == "volcano" or scope.derived(_renames_scheduler):
            continue
        if name == "volcano-scheduler" or nearest(name.lower(), ["volcano"], cutoff=0.8):
            message = (
                "Volcano's scheduler is named 'volcano', so no scheduler takes pods of "
                f"{shown(name)}."
            )
            yield warning(at, message, "Set schedulerName: volcano.")


def _renames_scheduler(scope: Scope) -> bool:
    holders = scope.of_kind("apps/Deployment", HELM_RELEASE)
    return any(_RENAMED.search(str(holder.body.raw)) for holder in holders)
