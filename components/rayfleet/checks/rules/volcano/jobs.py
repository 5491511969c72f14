"""The validation that Volcano's webhook applies to a job's tasks and volumes."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.schedules import schedule_faults
from rayfleet.checks.model.accessors import releases
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.names import MAX_LABEL_LENGTH, is_dns_label
from rayfleet.spec.problems import shown
from rayfleet.versions import VOLCANO_CHART

_CRON_SUFFIX = "-00000000"
_MAX_CRON_NAME = 52


@rule("volcano/invalid-task", *kinds.VOLCANO_JOB_KINDS)
def invalid_task(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job has tasks, each with a container and a name of its own that fits a pod's name.

    Pods are named `<job>-<task>-<index>`, in at most 63 characters. The webhook refuses the job
    otherwise.
    """
    job, seen = job_of(subject), set()
    if job.spec and not job.tasks:
        yield error(job.spec["tasks"], "The job has no task.", "Add one.")
    owner = subject.name + (_CRON_SUFFIX if subject.kind == kinds.VOLCANO_CRON_JOB else "")
    for index, task in enumerate(job.tasks):
        at, pod = task.spec["name"], f"{owner}-{task.name}-{max(task.replicas - 1, index)}"
        if task.name in seen:
            yield error(at, f"Two tasks have the name '{task.name}'.", "Give each its own.")
        elif not is_dns_label(task.name):
            yield error(
                at,
                f"The task name {shown(task.name)} is not a DNS label.",
                "Use lower-case letters, digits and '-'.",
            )
        elif len(pod) > MAX_LABEL_LENGTH:
            yield error(
                at,
                f"The pod name {pod} has {len(pod)} characters, above {MAX_LABEL_LENGTH}.",
                "Shorten the job's name or the task's.",
            )
        if not task.pod["containers"][0]:
            yield error(task.pod, f"The template of {task} has no container.", "Add one.")
        seen.add(task.name)


@rule("volcano/min-available-above-replicas", *kinds.VOLCANO_JOB_KINDS)
def min_available_above_replicas(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """minAvailable and minSuccess are within the replicas that there are.

    The webhook refuses such a minAvailable. With such a minSuccess the job always fails, unless a
    policy completes it.
    """
    job = job_of(subject)
    for task in job.tasks:
        if task.min_available > task.replicas:
            yield error(
                task.spec["minAvailable"],
                f"minAvailable {task.min_available} of {task} is greater than its {task.replicas} "
                "replicas.",
                "Lower it, or raise replicas.",
            )
    for key in ("minAvailable", "minSuccess"):
        if job.tasks and (wanted := job.spec[key].integer() or 0) > job.replicas:
            owners = (job.spec, *(task.spec for task in job.tasks))
            actions = (policy["action"].raw for owner in owners for policy in owner["policies"])
            yield (warning if key == "minSuccess" and "CompleteJob" in actions else error)(
                job.spec[key],
                f"{key} {wanted} is greater than the {job.replicas} replicas of all tasks.",
                "Lower it, or raise replicas.",
            )


@rule("volcano/task-without-replicas", *kinds.VOLCANO_JOB_KINDS)
def task_without_replicas(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each task states its replicas.

    The default is 0, not 1, so the task gets no pod.
    """
    for task in (job := job_of(subject)).tasks:
        if not task.spec["replicas"]:
            yield (warning if job.replicas else error)(
                task.spec, f"replicas of {task} is not set, so it gets no pod.", "Set it."
            )


@rule("volcano/task-minimum-ignored", *kinds.VOLCANO_JOB_KINDS)
def task_minimum_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job's minAvailable is at least the sum of those written on its tasks.

    Below the sum over all tasks, the scheduler drops the tasks' minimums and starts the job with
    any pods that reach the job's number.
    """
    job = job_of(subject)
    written = any(task.spec["minAvailable"].raw for task in job.tasks)
    if (
        written
        and job.min_available < job.task_minimum
        and not any(t.depends_on for t in job.tasks)
    ):
        yield warning(
            job.spec["minAvailable"],
            f"minAvailable {job.min_available} is below the tasks' sum of {job.task_minimum}, so "
            "the scheduler ignores each task's minAvailable.",
            "Remove the job's minAvailable: it defaults to the sum.",
        )


@rule("volcano/invalid-job-volume", *kinds.VOLCANO_JOB_KINDS)
def invalid_job_volume(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each of a job's volumes has its own mountPath, and one of volumeClaim and volumeClaimName.

    The webhook refuses the job otherwise.
    """
    paths = set()
    for volume in job_of(subject).spec["volumes"]:
        path = volume["mountPath"].text()
        if not path or path in paths:
            problem = f"mountPath {shown(path)} is used twice." if path else "mountPath is not set."
            yield error(volume["mountPath"], problem, "Give each volume its own.")
        if bool(volume["volumeClaim"]) == bool(volume["volumeClaimName"].raw):
            yield error(
                volume,
                "A volume needs exactly one of volumeClaim and volumeClaimName.",
                "Name an existing claim, or describe a new one.",
            )
        paths.add(path)


@rule("volcano/topology-policy-cpu", *kinds.VOLCANO_JOB_KINDS)
def topology_policy_cpu(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A task with a NUMA topologyPolicy asks for whole CPUs in every container.

    The webhook refuses the job otherwise.
    """
    for task in job_of(subject).tasks:
        if task.spec["topologyPolicy"].text() in (None, "", "none"):
            continue
        for container in (*task.pod["containers"], *task.pod["initContainers"]):
            resources = container["resources"]
            at = resources["requests" if resources["requests"].raw else "limits"]["cpu"]
            if not (cpu := at.quantity()) or cpu.denominator != 1:
                yield error(
                    at,
                    f"topologyPolicy of {task} needs whole CPUs, and a container asks for "
                    f"{at.raw or 'none'}.",
                    "Ask for a whole number of cpu.",
                )


@rule("volcano/invalid-partition-policy", *kinds.VOLCANO_JOB_KINDS)
def invalid_partition_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A task's replicas and minAvailable are totalPartitions and minPartitions x partitionSize.

    The webhook refuses the job otherwise.
    """
    for task in job_of(subject).tasks:
        policy = task.spec["partitionPolicy"]
        if not policy:
            continue
        total, size = (policy[key].integer() or 0 for key in ("totalPartitions", "partitionSize"))
        if min(total, size) <= 0 or total * size != task.replicas:
            yield error(
                policy,
                f"totalPartitions {total} x partitionSize {size} is not the {task.replicas} "
                f"replicas of {task}.",
                "Make them agree, with both above 0.",
            )
        elif task.partition_minimum not in (0, task.min_available):
            yield error(
                task.spec["minAvailable"],
                f"minAvailable {task.min_available} of {task} is not minPartitions x "
                f"partitionSize, {task.partition_minimum}.",
                "Remove the task's minAvailable.",
            )


@rule("volcano/invalid-cron-job", kinds.VOLCANO_CRON_JOB)
def invalid_cron_job(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A CronJob has a five-field schedule, any zone in timeZone, and a name within 52 characters.

    The webhook refuses it otherwise.
    """
    yield from schedule_faults(subject.body["spec"])
    if len(subject.name) > _MAX_CRON_NAME:
        yield error(
            subject.body["metadata"]["name"],
            f"The name has {len(subject.name)} characters, above {_MAX_CRON_NAME}.",
            "Shorten it.",
        )


@rule("volcano/job-outside-webhook", *kinds.VOLCANO_JOB_KINDS, needs_others=True)
def job_outside_webhook(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job is not in kube-system or in Volcano's own namespace.

    The webhooks skip both, so the job gets no default scheduler, task names or minAvailable, and
    no validation.
    """
    if subject.namespace in scope.derived(_skipped_namespaces):
        yield warning(
            subject.body["metadata"]["namespace"],
            f"Volcano's webhooks skip the namespace {subject.namespace}, so the job gets no "
            "defaults and no validation.",
            "Move it to another namespace.",
        )


def _skipped_namespaces(scope: Scope) -> set[str]:
    own = {one.namespace for one in releases(scope, VOLCANO_CHART.name) if one.namespace}
    return {"kube-system", *(own or ("volcano-system",))}
