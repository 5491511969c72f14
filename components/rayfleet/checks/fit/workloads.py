"""Reads any kind of object that makes pods as a Workload."""

from collections import defaultdict
from dataclasses import replace

from rayfleet.checks import kinds
from rayfleet.checks.fit.ray_workload import ray_workload
from rayfleet.checks.fit.workload import PodSet, Workload, as_admitted, count_or
from rayfleet.checks.model.amounts import read_amounts
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import (
    OTHER_TEMPLATES,
    WORKLOAD_KINDS,
    PodTemplate,
    pod_templates,
    volcano_job_spec,
)
from rayfleet.conventions.labels import (
    GROUP_NAME_ANNOTATION,
    JOB_NAME_LABEL,
    MIN_MEMBER_ANNOTATION,
    QUEUE_ANNOTATION,
    VOLCANO_JOB_NAME_LABEL,
    VOLCANO_JOB_NAMESPACE_LABEL,
    VOLCANO_TASK_LABEL,
)

FIT_KINDS = (*(kind for kind in WORKLOAD_KINDS if kind != kinds.DAEMON_SET), kinds.POD_GROUP)

_PLAIN_KINDS = tuple(
    kind
    for kind in FIT_KINDS
    if kind not in (*kinds.RAY_KINDS, *kinds.VOLCANO_JOB_KINDS, kinds.POD_GROUP, *OTHER_TEMPLATES)
)
_GROUP_ANNOTATIONS = (GROUP_NAME_ANNOTATION, "scheduling.volcano.sh/group-name")


def workload_of(subject: Subject, scope: Scope) -> Workload:
    known = scope.derived(_read_so_far)
    if subject not in known:
        known[subject] = _read(subject, scope)
    return known[subject]


def _read_so_far(_: Scope) -> dict[Subject, Workload]:
    return {}


def _read(subject: Subject, scope: Scope) -> Workload:
    if subject.kind in kinds.RAY_KINDS:
        return ray_workload(subject, scope)
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        return _volcano_job(subject, scope)
    if subject.kind == kinds.POD_GROUP:
        return _pod_group(subject, scope)
    return (_of_another_operator if subject.kind in OTHER_TEMPLATES else _plain)(subject, scope)


def _of_another_operator(subject: Subject, scope: Scope) -> Workload:
    """One pod of each template must fit. Of a LeaderWorkerSet, one group is counted."""
    sets = []
    for pod in pod_templates(subject):
        at = pod.owner["replicas"]
        least = min(count_or(at, 1), 1)
        count = count_or(at, 1) if subject.kind.startswith("kubeflow.org/") else least
        if pod.template.path[-1] == "workerTemplate" and pod.owner["size"]:
            at = pod.owner["size"]
            count = max(count_or(at, 1) - bool(pod.owner["leaderTemplate"]), 0)
        elif subject.kind == "jobset.x-k8s.io/JobSet":
            at = subject.body["spec"]["replicatedJobs"][pod.template.path[2]]["replicas"]
            parallelism = count_or(pod.owner["parallelism"], 1)
            count = count_or(at, 1) * min(
                parallelism, count_or(pod.owner["completions"], parallelism)
            )
        least = min(least, count)
        admitted = as_admitted(pod.template, subject, scope)
        sets.append(PodSet("the pod", pod.template, *admitted, least, count, count, at))
    return Workload(subject, sets, subject.body["spec"])


def _volcano_job(subject: Subject, scope: Scope) -> Workload:
    job = volcano_job_spec(subject)
    sets = [_task(task, subject, scope) for task in pod_templates(subject)]
    by_task = sum(pods.least for pods in sets)
    minimum = min(count_or(job["minAvailable"], 0) or by_task, sum(pods.start for pods in sets))
    # Volcano ignores the tasks' minimums when the job's is below their sum.
    for pods in sets if minimum < by_task else ():
        pods.least = minimum if len(sets) == 1 else 0
    gang = (job["schedulerName"].text() or "volcano") != "default-scheduler"
    priorities = {pods.spec["priorityClassName"].text() for pods in sets}
    return Workload(
        subject,
        sets,
        job["minAvailable"] or job["tasks"],
        minimum,
        all_or_nothing=gang,
        queue=(job["queue"].text() or "default") if gang else None,
        sized_by="minAvailable",
        by_index=len(priorities) == 1,
    )


def _task(task: PodTemplate, subject: Subject, scope: Scope) -> PodSet:
    replicas = count_or(task.owner["replicas"], 0)
    partitions = task.owner["partitionPolicy"]
    by_partition = count_or(partitions["minPartitions"], 0) * count_or(
        partitions["partitionSize"], 0
    )
    return PodSet(
        f"task {task.name}",
        task.template,
        *as_admitted(task.template, subject, scope),
        min(count_or(task.owner["minAvailable"], by_partition or replicas), replicas),
        replicas,
        replicas,
        task.owner["replicas"],
        {
            VOLCANO_JOB_NAME_LABEL: subject.name,
            VOLCANO_JOB_NAMESPACE_LABEL: subject.namespace or "default",
            VOLCANO_TASK_LABEL: task.name,
        },
    )


def _plain(subject: Subject, scope: Scope) -> Workload:
    (pod,) = pod_templates(subject)
    is_job = subject.kind.startswith("batch/")
    count_at = pod.owner["parallelism" if is_job else "replicas"]
    count = count_or(count_at, 1)
    if is_job:
        count = min(count, count_or(pod.owner["completions"], count))
    if subject.body["status"]["phase"].text() in ("Succeeded", "Failed"):
        count = 0
    spec, requests = as_admitted(pod.template, subject, scope)
    labels = {"job-name": subject.name, JOB_NAME_LABEL: subject.name}
    pods = PodSet("the pod", pod.template, spec, requests, min(count, 1), count, count, count_at)
    pods.added_labels = labels if is_job else {}
    workload = Workload(subject, [pods], count_at or pod.owner)
    if spec["schedulerName"].text() == "volcano" and not _group_name(pod):
        annotations = subject.body["metadata"]["annotations"]
        named = pod.template["metadata"]["annotations"][QUEUE_ANNOTATION].text()
        workload.queue = named or annotations[QUEUE_ANNOTATION].text() or "default"
        members = annotations[MIN_MEMBER_ANNOTATION].text() or ""
        if members.isdecimal() and len(members) < 10 and int(members) > 1:
            workload.minimum, workload.all_or_nothing = int(members), True
            workload.at = annotations[MIN_MEMBER_ANNOTATION]
            pods.least = min(int(members), count)
    return workload


def _group_name(pod: PodTemplate) -> str | None:
    annotations = pod.template["metadata"]["annotations"]
    return next(filter(None, (annotations[key].text() for key in _GROUP_ANNOTATIONS)), None)


def _pod_group(subject: Subject, scope: Scope) -> Workload:
    spec = subject.body["spec"]
    alike: dict[str, PodSet] = {}
    for member in scope.derived(_members).get((subject.namespace or "default", subject.name), ()):
        (pods,) = workload_of(member, scope).sets
        first = alike.setdefault(
            repr((pods.requests, pods.placement, pods.has_pod_constraints and pods.labels)),
            replace(pods, name=str(member), least=0, start=0, most=0, count_at=spec["minMember"]),
        )
        first.start = first.most = first.start + pods.start
    sets = [pods for pods in alike.values() if pods.start]
    minimum = count_or(spec["minMember"], 0)
    if minimum == sum(pods.start for pods in sets):
        for pods in sets:
            pods.least = pods.start
    return Workload(
        subject,
        sets,
        spec["minMember"] or spec,
        minimum,
        all_or_nothing=True,
        queue=spec["queue"].text() or "default",
        sized_by="minMember",
        reserved=read_amounts(spec["minResources"]),
    )


def _members(scope: Scope) -> dict[tuple[str, str], list[Subject]]:
    members = defaultdict(list)
    for subject in scope.of_kind(*_PLAIN_KINDS):
        if name := _group_name(pod_templates(subject)[0]):
            members[subject.namespace or "default", name].append(subject)
    return members
