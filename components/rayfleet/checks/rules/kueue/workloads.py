"""What Kueue's webhook and controllers ask of a workload."""

import re
from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.fit.workload import PodSet
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.accessors import known, labels_of, mapping, namespace_of
from rayfleet.checks.model.kueue.config import kueue_config
from rayfleet.checks.model.kueue.entries import (
    FRAMEWORKS,
    PRIORITY_LABEL,
    cluster_queue,
    entries_of,
    label_of,
    local_queues_in,
    meant_queue,
    own_entry,
)
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, ray_cluster_spec, ray_groups
from rayfleet.conventions.labels import (
    KUEUE_ELASTIC_ANNOTATION,
    KUEUE_GROUP_LABEL,
    KUEUE_GROUP_SIZE_ANNOTATION,
    KUEUE_QUEUE_LABEL,
    NAMESPACE_NAME_LABEL,
)
from rayfleet.conventions.operators import ELASTIC_GATE
from rayfleet.render.objects import MANAGED_BY
from rayfleet.spec.problems import shown
from rayfleet.wording import listed

_RAY_KINDS = (kinds.RAY_CLUSTER, kinds.RAY_JOB, kinds.RAY_SERVICE)
_ADMITTED_WHOLE = [
    kind for kind in FRAMEWORKS if kind.startswith(("batch/", "kubeflow.", "jobset."))
]
_LIKE_THE_LABEL = re.compile(r"kueue\.[\w.-]+/(local.?)?queue.?(name)?", re.I)
_MOST_SETS = 8
_ON_THE_PODS = f"put {KUEUE_QUEUE_LABEL} on the workers' templates instead"


def _otherwise(subject: Subject) -> str:
    if MANAGED_BY.items() <= labels_of(subject).items():
        return "name the LocalQueue with `queue` and rayfleet:kueue, instead of a label"
    return _ON_THE_PODS


@rule("kueue/autoscaling-not-elastic", *_RAY_KINDS, needs_others=True)
def autoscaling_not_elastic(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray workload that Kueue manages autoscales only as an elastic job.

    That takes the annotation `kueue.x-k8s.io/elastic-job: "true"`, and Kueue's feature gate
    `ElasticJobsViaWorkloadSlices`. The webhook refuses it otherwise.
    """
    at = ray_cluster_spec(subject)["enableInTreeAutoscaling"]
    if not (at.flag() and own_entry(subject, scope)):
        return
    config = scope.derived(kueue_config)
    if subject.body["metadata"]["annotations"][KUEUE_ELASTIC_ANNOTATION].text() != "true":
        yield error(
            at,
            "Kueue refuses enableInTreeAutoscaling on what is not marked as an elastic job.",
            f'Add the annotation {KUEUE_ELASTIC_ANNOTATION}: "true", use a fixed size, or '
            f"{_otherwise(subject)}.",
        )
    elif config and config.has_gate(ELASTIC_GATE) is False:
        message = f"Kueue refuses an elastic job, since its gate {ELASTIC_GATE} is off."
        yield error(at, message, f"Turn it on in {config.subject}, or use a fixed size.")


@rule("kueue/refused-ray-spec", *_RAY_KINDS, needs_others=True)
def refused_ray_spec(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray workload that Kueue manages has a shape that Kueue can count.

    A job deletes its own cluster when it ends. No worker group is named `head`, and with the head
    and a job's submitter there are at most 8 sets of pods.
    """
    if not own_entry(subject, scope):
        return
    spec, groups = subject.body["spec"], ray_groups(subject)
    if subject.kind == kinds.RAY_JOB and spec["clusterSelector"].raw:
        message = "Kueue refuses a job with both clusterSelector and rayClusterSpec."
        yield error(spec["clusterSelector"], message, "Keep one.")
    elif subject.kind == kinds.RAY_JOB and not spec["shutdownAfterJobFinishes"].flag():
        yield error(
            spec["shutdownAfterJobFinishes"],
            "Kueue refuses a job that keeps its cluster, as it frees the quota when a job ends.",
            f"Set shutdownAfterJobFinishes: true, or {_otherwise(subject)}.",
        )
    for group in groups:
        if group.role == "worker" and group.name == "head":
            yield error(group.owner["groupName"], "Kueue reserves this name.", "Rename the group.")
    if (count := len(workload_of(subject, scope).sets)) > _MOST_SETS:
        yield error(
            ray_cluster_spec(subject)["workerGroupSpecs"],
            f"Kueue admits at most {_MOST_SETS} sets of pods, and with the head this has {count}.",
            f"Use fewer worker groups, or {_otherwise(subject)}.",
        )


@rule("kueue/missing-ray-start-params", *_RAY_KINDS, needs_others=True)
def missing_ray_start_params(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every group of a Ray workload that Kueue manages states `rayStartParams`, if only as `{}`.

    The webhook of Kueue 0.17 turns a missing one into null, which the API server then refuses. It
    is a warning where Kueue itself is not in the input, since other versions may differ.
    """
    is_known = scope.derived(kueue_config) is not None
    for group in ray_groups(subject) if own_entry(subject, scope) else ():
        if not (at := group.owner["rayStartParams"]):
            message = "Kueue 0.17's webhook makes this null, and the API server refuses that."
            yield (error if is_known else warning)(at, message, "Write rayStartParams: {}.")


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
            yield warning(entry.at, message, f"Add it in {config.subject}, or {_ON_THE_PODS}.")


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
    in another namespace, or nearly, is a warning. Any other that it lacks is unchecked.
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
        else:
            yield unchecked(entry.at, absent, "Check it together with its queues.")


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
