"""RayJobs and RayCronJobs."""

import re
from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.schedules import schedule_faults
from rayfleet.checks.model.accessors import mapping, script_of
from rayfleet.checks.model.ray.cluster import JOB_KINDS, cluster_of
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import RAY_CLUSTER_LABEL
from rayfleet.spec.problems import choices, nearest, shown

_MODES = ("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode")
_MAX_COMPARED = 50
_SMALLEST = {
    "ttlSecondsAfterFinished": 0,
    "backoffLimit": 0,
    "activeDeadlineSeconds": 1,
    "preRunningDeadlineSeconds": 1,
}


@rule("ray/job-needs-shutdown", *JOB_KINDS)
def job_needs_shutdown(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """ttlSecondsAfterFinished and suspend come with `shutdownAfterJobFinishes: true`.

    KubeRay otherwise marks the job ValidationFailed and never runs it.
    """
    job = cluster_of(subject).job
    ttl, suspend = job["ttlSecondsAfterFinished"], job["suspend"]
    for at, used in ((ttl, (ttl.integer() or 0) > 0), (suspend, suspend.flag())):
        if used and not job["shutdownAfterJobFinishes"].flag():
            yield error(
                at,
                f"{at.path[-1]} is set while shutdownAfterJobFinishes is false (its default), "
                "so the job fails validation.",
                "Set shutdownAfterJobFinishes: true.",
            )


@rule("ray/invalid-job-number", *JOB_KINDS)
def invalid_job_number(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job's deadlines are positive, and its TTL and backoffLimit are not negative.

    KubeRay otherwise marks it ValidationFailed.
    """
    job = cluster_of(subject).job
    for key in filter(_SMALLEST.__contains__, mapping(job)):
        if (value := job[key].integer()) is not None and value < _SMALLEST[key]:
            yield error(job[key], f"{key} is {value}.", f"Use {_SMALLEST[key]} or more.")


@rule("ray/job-cluster-choice", *JOB_KINDS)
def job_cluster_choice(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job has a rayClusterSpec, or a clusterSelector with the key `ray.io/cluster`.

    The selector is a name, not a label selector. It excludes suspend, retries and SidecarMode,
    and a rayClusterSpec beside it is ignored.
    """
    cluster = cluster_of(subject)
    job, selector = cluster.job, cluster.job["clusterSelector"]
    if not selector.raw:
        if job and not cluster.spec:
            yield error(job, "The job has neither rayClusterSpec nor clusterSelector.", "Add one.")
        return
    if not selector[RAY_CLUSTER_LABEL].raw:
        yield error(
            selector,
            f"clusterSelector has no {RAY_CLUSTER_LABEL}, the only key that KubeRay reads.",
            f"Write {RAY_CLUSTER_LABEL}: <the RayCluster's name>.",
        )
    for key, used in (
        ("suspend", job["suspend"].flag()),
        ("backoffLimit", (job["backoffLimit"].integer() or 0) > 0),
        ("submissionMode", cluster.submission_mode == "SidecarMode"),
    ):
        if used:
            yield error(
                job[key],
                f"{key}: {shown(job[key].raw)} is not supported with a clusterSelector.",
                "Remove it, or give the job a rayClusterSpec.",
            )
    if cluster.spec:
        yield warning(
            cluster.spec, "rayClusterSpec is ignored beside a clusterSelector.", "Keep one of them."
        )


@rule("ray/selected-cluster-missing", *JOB_KINDS, needs_others=True)
def selected_cluster_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A clusterSelector names a RayCluster in the job's own namespace.

    The job waits in Initializing otherwise. A RayService's cluster has a random suffix, so the
    service's name does not select it.
    """
    at = cluster_of(subject).job["clusterSelector"][RAY_CLUSTER_LABEL]
    name = at.text()
    if not name or scope.find(kinds.RAY_CLUSTER, name, subject.namespace):
        return
    fix = "Name a RayCluster in the job's namespace."
    if namesake := scope.derived(_ray_objects_by_name).get(name):
        yield warning(
            at,
            f"clusterSelector names '{name}', which is {namesake}, not a RayCluster in the "
            f"namespace {subject.namespace or 'default'}.",
            fix,
        )
        return
    neighbours = scope.derived(_cluster_names).get(subject.namespace or "default", [])
    if guess := nearest(name, neighbours[:_MAX_COMPARED], cutoff=0.7):
        yield warning(
            at,
            f"clusterSelector names '{name}', which is not in the input.",
            f"Did you mean '{guess}'?",
        )
    else:
        yield unchecked(at, f"The RayCluster '{name}' of clusterSelector is not in the input.", fix)


def _ray_objects_by_name(scope: Scope) -> dict[str, Subject]:
    return {s.name: s for s in scope.of_kind(kinds.RAY_SERVICE, kinds.RAY_CLUSTER)}


def _cluster_names(scope: Scope) -> dict[str, list[str]]:
    names = defaultdict(list)
    for cluster in scope.of_kind(kinds.RAY_CLUSTER):
        names[cluster.namespace or "default"].append(cluster.name)
    return names


@rule("ray/submission-mode", *JOB_KINDS)
def submission_mode(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """submissionMode is known, and the job's other fields suit it.

    The schema takes any text, and KubeRay then never submits the job. InteractiveMode excludes
    retries. SidecarMode excludes submitter settings and a head that restarts.
    """
    cluster = cluster_of(subject)
    job, mode = cluster.job, cluster.submission_mode
    if mode not in _MODES:
        yield error(
            job["submissionMode"],
            f"submissionMode {shown(mode)} is unknown.",
            choices(mode, _MODES),
        )
    elif mode == "InteractiveMode" and (job["backoffLimit"].integer() or 0) > 0:
        yield error(job["backoffLimit"], "InteractiveMode excludes a backoffLimit.", "Remove it.")
    if mode in ("SidecarMode", "HTTPMode", "InteractiveMode"):
        for key in ("submitterPodTemplate", "submitterConfig"):
            if job[key] and mode == "SidecarMode":
                yield error(job[key], f"SidecarMode does not support {key}.", "Remove it.")
            elif job[key]:
                yield warning(
                    job[key], f"{mode} has no submitter, so {key} is ignored.", "Remove it."
                )
    restart = cluster.head.pod["restartPolicy"]
    if mode == "SidecarMode" and restart.text() not in (None, "", "Never"):
        yield error(
            restart, f"In SidecarMode the head's restartPolicy is {restart.raw}.", "Use Never."
        )


@rule("ray/invalid-submitter", *JOB_KINDS)
def invalid_submitter(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A submitterPodTemplate has a container, and a restartPolicy that a Job allows.

    KubeRay uses it as it is. A pod's default, Always, makes the API server refuse the submitter's
    Job, so the cluster starts and nothing is ever submitted.
    """
    cluster = cluster_of(subject)
    template = cluster.job["submitterPodTemplate"]
    if not template or cluster.submission_mode != "K8sJobMode":
        return
    pod = template["spec"]
    if not pod["containers"][0]:
        yield error(
            pod["containers"], "submitterPodTemplate has no container.", "Add one with Ray."
        )
    elif (policy := pod["restartPolicy"].text()) not in ("Never", "OnFailure"):
        yield error(
            pod["restartPolicy"],
            f"restartPolicy of submitterPodTemplate is {policy or 'not set, so Always'}, which "
            "the API server refuses in the submitter's Job.",
            "Set restartPolicy: Never.",
        )
    container = pod["containers"][0]
    line = script_of(container)
    if container["args"].raw and not container["command"].raw:
        message = "Without a command, KubeRay replaces the submitter's args with its own."
        yield warning(container["args"], message, "Set command too, or use entrypoint.")
    elif "ray job submit" in line and not re.search("--submission-id|--job-id", line):
        message = "KubeRay follows the job by its submission id, and this command passes none."
        yield warning(container["command"], message, "Pass --submission-id=$RAY_JOB_SUBMISSION_ID.")


@rule("ray/job-keeps-cluster", *JOB_KINDS)
def job_keeps_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job that creates a cluster also removes it.

    shutdownAfterJobFinishes is false by default, so the pods and their GPUs stay after the job.
    Writing `false` says that this is meant.
    """
    cluster = cluster_of(subject)
    job = cluster.job
    decided = job["shutdownAfterJobFinishes"] or job["deletionStrategy"] or job["clusterSelector"]
    if cluster.spec and not decided and not job["ttlSecondsAfterFinished"].raw:
        yield warning(
            job["shutdownAfterJobFinishes"],
            "shutdownAfterJobFinishes is not set, so the job's cluster runs on after it ends.",
            "Set it to true, with ttlSecondsAfterFinished to keep the logs for a while.",
        )


@rule("ray/job-without-deadline", *JOB_KINDS, pack="production")
def job_without_deadline(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job has an activeDeadlineSeconds.

    Without one, a job that hangs keeps its cluster until somebody notices.
    """
    job = cluster_of(subject).job
    if job and not job["activeDeadlineSeconds"]:
        yield warning(
            job["activeDeadlineSeconds"],
            "The job has no deadline.",
            "Set activeDeadlineSeconds, well above its usual run time.",
        )


@rule("ray/invalid-schedule", kinds.RAY_CRON_JOB)
def invalid_schedule(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A RayCronJob has a five-field schedule, and any zone in timeZone.

    KubeRay otherwise creates no job.
    """
    yield from schedule_faults(subject.body["spec"])
