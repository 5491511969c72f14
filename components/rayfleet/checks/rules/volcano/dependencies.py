"""dependsOn between a job's tasks."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from rayfleet.checks import kinds
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import choices, shown


@rule("volcano/invalid-depends-on", *kinds.VOLCANO_JOB_KINDS)
def invalid_depends_on(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """dependsOn names tasks of the job, without a cycle.

    The webhook refuses the job otherwise.
    """
    job = job_of(subject)
    graph = {task.name: task.depends_on for task in job.tasks if task.depends_on}
    if not graph:
        return
    for task in job.tasks:
        for name in task.depends_on:
            if name not in job.by_name:
                yield error(
                    task.spec["dependsOn"],
                    f"dependsOn of {task} names {shown(name)}, which is no task of the job.",
                    choices(name, list(job.by_name)),
                )
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as refusal:
        cycle = refusal.args[1]
        yield error(
            job.by_name[cycle[0]].spec["dependsOn"],
            f"dependsOn has a cycle: {' -> '.join(cycle[:10])}.",
            "Remove one of the dependencies.",
        )


@rule("volcano/depends-on-inside-gang", *kinds.VOLCANO_JOB_KINDS)
def depends_on_inside_gang(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job's gang can form from the tasks that depend on nothing.

    A task with dependsOn gets its pods only once the others run, and they run only once the gang
    is complete. minAvailable defaults to all replicas, so this deadlock is the default.
    """
    job = job_of(subject)
    held = [task for task in job.tasks if task.depends_on and task.replicas]
    free = job.replicas - sum(task.replicas for task in held)
    if not held or not free or job.spec["schedulerName"].raw == "default-scheduler":
        return
    counted = [task for task in held if task.min_available]
    if job.min_available > free:
        default = "" if job.spec["minAvailable"].raw else " (the default)"
        yield error(
            job.spec["minAvailable"],
            f"minAvailable is {job.min_available}{default}, but dependsOn holds back {held[0]} "
            f"until the other {free} pods run, so the gang is never complete.",
            f"Set the job's minAvailable to {free}.",
        )
    elif counted and job.min_available >= job.task_minimum:
        yield error(
            counted[0].spec["dependsOn"],
            f"The gang needs {counted[0].min_available} pods of {counted[0]} (its minAvailable), "
            "which dependsOn holds back until the gang runs.",
            "Set that task's minAvailable to 0.",
        )
