"""What Kueue's webhook and controllers ask of a workload."""

import re
from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.schema.formats import format_fix
from rayfleet.checks.field import Field
from rayfleet.checks.fit.workload import PodSet
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.accessors import known, labels_of, mapping, namespace_of
from rayfleet.checks.model.kueue.config import kueue_config
from rayfleet.checks.model.kueue.entries import (
    FRAMEWORKS,
    ON_THE_PODS,
    PRIORITY_LABEL,
    cluster_queue,
    entries_of,
    label_of,
    local_queues_in,
    meant_queue,
)
from rayfleet.checks.model.mentions import unused
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.labels import (
    KUEUE_GROUP_LABEL,
    KUEUE_GROUP_SIZE_ANNOTATION,
    KUEUE_QUEUE_LABEL,
    NAMESPACE_NAME_LABEL,
)
from rayfleet.spec.problems import shown
from rayfleet.wording import listed

_ADMITTED_WHOLE = [
    kind for kind in FRAMEWORKS if kind.startswith(("batch/", "kubeflow.", "jobset."))
]
_LIKE_THE_LABEL = re.compile(r"kueue\.[\w.-]+/(local.?)?queue.?(name)?", re.I)


@rule("kueue/label-ignored", *WORKLOAD_KINDS, needs_others=True)
def label_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload names its LocalQueue where Kueue reads it.

    Kueue knows neither Volcano's jobs nor RayCronJobs, and only the kinds that its configuration
    lists. With the label on any other, the pods start without a quota.
    """
    config, entries = scope.derived(kueue_config), entries_of(subject, scope)
    at = label_of(subject.body)
    if known(at) and not entries and subject.kind not in FRAMEWORKS:
        message = "Kueue does not read this kind, so its pods start without a quota."
        yield warning(at, message, f"Put {KUEUE_QUEUE_LABEL} on its pod templates.")
    yield from _misplaced(subject.body["metadata"])
    is_suspended = subject.kind in _ADMITTED_WHOLE and subject.body["spec"]["suspend"].raw is True
    if is_suspended and not entries and scope.of_kind(kinds.LOCAL_QUEUE):
        message = "It is suspended and names no LocalQueue, so Kueue never starts it."
        yield warning(subject.body["spec"]["suspend"], message, f"Add {KUEUE_QUEUE_LABEL}.")
    for entry in entries[:1]:
        if entry.template and entry.at and subject.kind in _ADMITTED_WHOLE:
            message = "On a pod template, this has Kueue admit pods one by one, if at all."
            yield warning(entry.at, message, "Move it to the job's own labels.")
            return
        needed = "pod" if entry.template else FRAMEWORKS.get(subject.kind, "batch/job")
        if config and entry.at and not config.integrates(needed):
            message = f"Kueue's integrations lack {needed}, so the pods start without a quota."
            yield warning(entry.at, message, f"Add it in {config.subject}, or {ON_THE_PODS}.")


def _misplaced(metadata: Field) -> Iterator[Fault]:
    labels = mapping(metadata["labels"])
    for label in (one for one in (KUEUE_QUEUE_LABEL, PRIORITY_LABEL) if one not in labels):
        if note := metadata["annotations"][label]:
            yield warning(note, f"Kueue reads {label} only from a label.", "Make it a label.")
    for key in () if KUEUE_QUEUE_LABEL in labels else labels:
        if _LIKE_THE_LABEL.fullmatch(str(key)):
            message = f"Kueue does not read the label {key}."
            yield warning(metadata["labels"][key], message, f"Write {KUEUE_QUEUE_LABEL}.")


@rule("kueue/unknown-local-queue", *WORKLOAD_KINDS, needs_others=True)
def unknown_local_queue(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload's LocalQueue exists in the workload's namespace.

    Kueue accepts any name, and the workload then waits for ever. A name that the input has only
    in another namespace, or nearly, is a warning, and so is any that it lacks beside a LocalQueue
    that nothing uses. The rest are unchecked.
    """
    namespace = namespace_of(subject)
    for entry in {entry.name: entry for entry in entries_of(subject, scope)}.values():
        if (meant := meant_queue(entry.name, subject, scope)) == entry.name:
            continue
        absent = f"The input has no LocalQueue {shown(entry.name)} in namespace {namespace}."
        waits = f"{absent} Without it, Kueue never admits this."
        elsewhere = [
            ns for ns, names in scope.derived(local_queues_in).items() if entry.name in names
        ]
        if meant:
            yield warning(entry.at, waits, f"Did you mean '{meant}'?")
        elif ways_in := [
            queue.name
            for queue in scope.of_kind(kinds.LOCAL_QUEUE)
            if queue.body["spec"]["clusterQueue"].raw == entry.name != queue.name
        ]:
            yield warning(entry.at, waits, f"That is a ClusterQueue. Name {listed(ways_in)}.")
        elif elsewhere and subject.namespace:
            yield warning(
                entry.at, waits, f"Create one there, or use namespace {listed(elsewhere)}."
            )
        elif spare := unused(scope, kinds.LOCAL_QUEUE, namespace):
            yield warning(entry.at, waits, f"Create it, or use {listed(spare)}.")
        else:
            yield unchecked(entry.at, absent, "Check it together with its queues.")


@rule("kueue/invalid-label", *FRAMEWORKS)
def invalid_label(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A queue's name is in lower case, and a time limit is a number of seconds above 0.

    Kueue's webhook refuses the workload otherwise.
    """
    at = label_of(subject.body)
    if not (name := known(at)):
        return
    if fix := format_fix("name", name):
        yield error(at, f"{shown(name)} cannot be a LocalQueue's name.", fix)
    limit = subject.body["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"]
    if known(limit) and (fix := format_fix("number of seconds", known(limit))):
        yield error(limit, f"Kueue refuses the time limit {shown(limit.raw)}.", fix)


@rule("kueue/queue-takes-no-workloads", *WORKLOAD_KINDS, needs_others=True)
def queue_takes_no_workloads(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload's ClusterQueue selects its namespace, and neither of its queues is stopped.

    A ClusterQueue without a `namespaceSelector` selects no namespace at all.
    """
    namespace = namespace_of(subject)
    for entry in {entry.name: entry for entry in entries_of(subject, scope)}.values():
        member = cluster_queue(entry.name, subject, scope)
        queue = member.subject if member else None
        for one in filter(None, (scope.find(kinds.LOCAL_QUEUE, entry.name, namespace), queue)):
            if (policy := one.body["spec"]["stopPolicy"].text()) in ("Hold", "HoldAndDrain"):
                yield warning(entry.at, f"{one} has the stopPolicy {policy}.", "Remove that.")
        if queue is None:
            continue
        selector, given = (
            queue.body["spec"]["namespaceSelector"],
            scope.find("Namespace", namespace),
        )
        labels = (labels_of(given) if given else {}) | {NAMESPACE_NAME_LABEL: namespace}
        if not selector:
            message = f"{queue} has no namespaceSelector, so it admits nothing."
            yield error(entry.at, message, "Give it namespaceSelector: {} for every namespace.")
        elif not selects(selector, labels):
            keys = {
                *selector["matchLabels"].texts(),
                *(e["key"].text() for e in selector["matchExpressions"]),
            }
            is_known = subject.namespace and (
                keys <= labels.keys() or (given and not given.partial)
            )
            message = f"The namespaceSelector of {queue} does not select {namespace}"
            fix = "Label the namespace, or widen the selector."
            if is_known:
                yield error(entry.at, f"{message}.", fix)
            else:
                yield unchecked(entry.at, f"{message}, as far as the input tells.", fix)


@rule("kueue/pod-group-size", *kinds.RAY_KINDS, *kinds.VOLCANO_JOB_KINDS, needs_others=True)
def pod_group_size(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The pods of a Kueue pod group are as many as its total count says.

    With fewer, Kueue never admits the group. With more, it deletes the rest.
    """
    groups: dict[str, list[PodSet]] = defaultdict(list)
    by_pod = any(entry.template for entry in entries_of(subject, scope))
    for pods in workload_of(subject, scope).sets if by_pod else ():
        if name := pods.labels.get(KUEUE_GROUP_LABEL):
            groups[name].append(pods)
    for name, sets in groups.items():
        counts = {sum(pods.start for pods in sets), sum(pods.most for pods in sets)}
        for pods in sets:
            at = pods.template["metadata"]["annotations"][KUEUE_GROUP_SIZE_ANNOTATION]
            if {at.text()} != set(map(str, counts)):
                size = f"{min(counts)}" if len(counts) == 1 else "a varying number of"
                message = (
                    f"Pod group {name} has {size} pods, and this says {at.text() or 'nothing'}."
                )
                yield error(at, message, "Give the group a fixed size, and state that.")
                break
