"""A job's lifecycle policies, and jobs that never complete."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.sidecars import RUNS_FOR_EVER, endless_sidecar
from rayfleet.checks.field import Field
from rayfleet.checks.model.volcano.job import Job, Task, job_of, role_name
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import choices, shown

_EVENTS = (
    "*", "PodFailed", "PodEvicted", "PodPending", "Unknown", "TaskCompleted", "TaskFailed",
    "JobUpdated",
)  # fmt: skip
_ACTIONS = (
    "AbortJob", "RestartJob", "RestartTask", "RestartPod", "RestartPartition", "TerminateJob",
    "CompleteJob", "ResumeJob",
)  # fmt: skip
_ENDINGS = ("CompleteJob", "TerminateJob", "AbortJob")
_SERVING_ROLES = (("mpi", "worker"), ("tensorflow", "ps"))


def _events(policy: Field) -> list[str]:
    named = (at.text() for at in (*policy["events"], policy["event"]))
    return list(dict.fromkeys(filter(None, named)))


def _policies(job: Job) -> Iterator[tuple[Field, list[Task]]]:
    """Each policy, and the tasks that it applies to."""
    yield from ((policy, job.tasks) for policy in job.spec["policies"])
    for task in job.tasks:
        yield from ((policy, [task]) for policy in task.spec["policies"])


def _restart_policy(task: Task) -> str:
    return task.pod["restartPolicy"].text() or "Always"


@rule("volcano/invalid-policy", *kinds.VOLCANO_JOB_KINDS)
def invalid_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy has known events or an exit code other than 0, and a known action.

    No event or code appears twice in one list, and `*` stands alone. The webhook refuses the job
    otherwise. It lets an exit code's unknown action pass, which then does nothing.
    """
    job = job_of(subject)
    for holder in (job.spec, *(task.spec for task in job.tasks)):
        seen: set[str | int] = set()
        for policy in holder["policies"]:
            yield from _policy(policy, seen)
        if "*" in seen and sum(type(item) is str for item in seen) > 1:
            yield error(holder["policies"], "The event * stands beside others.", "Keep it or them.")


def _policy(policy: Field, seen: set[str | int]) -> Iterator[Fault]:
    events, code = _events(policy), policy["exitCode"].integer()
    if bool(events) == (code is not None):
        yield error(policy, "A policy needs either an event or an exitCode.", "Write one of them.")
        return
    if code == 0:
        yield error(
            policy["exitCode"], "exitCode 0 is no error code.", "Use the event TaskCompleted."
        )
    if (action := policy["action"].text() or "") not in _ACTIONS:
        yield (error if events else warning)(
            policy["action"],
            f"A policy cannot have the action {shown(action)}.",
            choices(action, _ACTIONS),
        )
    triggers: list[str | int] = [*events] if code is None else [code]
    for trigger in triggers:
        if isinstance(trigger, str) and trigger not in _EVENTS:
            yield error(
                policy,
                f"A policy cannot have the event {shown(trigger)}.",
                choices(trigger, _EVENTS),
            )
        elif trigger in seen:
            kind = "event" if events else "exitCode"
            yield error(policy, f"The {kind} {trigger} has a duplicate policy.", "Keep one.")
        seen.add(trigger)


@rule("volcano/policy-never-fires", *kinds.VOLCANO_JOB_KINDS)
def policy_never_fires(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy's event can happen.

    A pod fails, with an exit code, only under `restartPolicy: Never`; otherwise the kubelet
    restarts it in place. `PodPending` counts only with a timeout.
    """
    for policy, tasks in _policies(job_of(subject)):
        events = _events(policy)
        on_failure = events == ["PodFailed"] or bool(policy["exitCode"])
        if on_failure and tasks and all(_restart_policy(task) != "Never" for task in tasks):
            yield warning(
                policy,
                f"The policy for {'PodFailed' if events else 'exitCode'} does not fire when a "
                f"container fails: restartPolicy {_restart_policy(tasks[0])} restarts it in place.",
                "Set restartPolicy: Never in the template.",
            )
        if "PodPending" in events and not policy["timeout"]:
            yield warning(policy, "A PodPending policy without a timeout is ignored.", "Add one.")


@rule("volcano/job-never-completes", *kinds.VOLCANO_JOB_KINDS)
def job_never_completes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Something ends the job when its work is done.

    A job ends when all its pods do. Pods under `restartPolicy: Always` (the default), MPI workers
    and parameter servers never end, so the job needs a policy that completes it on the main task.
    """
    job = job_of(subject)
    enders = [
        tasks
        for policy, tasks in _policies(job)
        if policy["action"].raw in _ENDINGS and {"TaskCompleted", "*"} & set(_events(policy))
    ]
    watched = [task for tasks in enders for task in tasks]
    endless = {
        task.name: why for task in job.tasks if task.replicas and (why := _endless(task, job))
    }
    if not endless or any(task.name not in endless for task in watched):
        return
    finishing = [task for task in job.tasks if task.name not in endless]
    task = watched[0] if watched else job.by_name[next(iter(endless))]
    if finishing and job.spec["minSuccess"]:
        return
    if _restart_policy(task) == "Always":
        yield warning(
            task.pod["restartPolicy"],
            f"restartPolicy of {task} is Always, so its pods start again when they finish and the "
            "job never completes.",
            "Use OnFailure or Never.",
        )
    elif finishing:
        yield warning(
            task.spec,
            f"The job never completes: {task} {endless[task.name]}, and no policy ends the job "
            f"when {finishing[0]} is done.",
            f"Give {finishing[0]} the policy {{event: TaskCompleted, action: CompleteJob}}.",
        )


@rule("volcano/sidecar-never-ends", *kinds.VOLCANO_JOB_KINDS)
def sidecar_never_ends(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No container of a task runs for ever beside one that finishes.

    A pod ends only when all its containers do, so the task never completes and keeps its GPUs.
    """
    for task in job_of(subject).tasks:
        yield from endless_sidecar(task.pod, str(task))


def _endless(task: Task, job: Job) -> str | None:
    if _restart_policy(task) == "Always":
        return "restarts for ever"
    serves = any(task.name == role_name(job, *pair) for pair in _SERVING_ROLES)
    return "runs until it is stopped" if serves or RUNS_FOR_EVER.search(task.script) else None


@rule("volcano/job-completes-early", *kinds.VOLCANO_JOB_KINDS)
def job_completes_early(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A task that others depend on does not complete the job.

    With `TaskCompleted: CompleteJob` on the job, the first task to finish ends the rest.
    """
    job = job_of(subject)
    needed = {name for task in job.tasks for name in task.depends_on}
    for policy, tasks in _policies(job) if needed else ():
        if policy["action"].raw == "CompleteJob" and "TaskCompleted" in _events(policy):
            for task in tasks:
                if task.name in needed and not _endless(task, job):
                    yield warning(
                        policy,
                        f"TaskCompleted of {task} completes the job, and stops the tasks that "
                        "depend on it.",
                        "Put the policy on the last task.",
                    )
