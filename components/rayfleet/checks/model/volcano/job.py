"""A Volcano Job with the defaults that the webhook fills in, read once for all the rules."""

from functools import cached_property

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import script_of
from rayfleet.checks.model.go_flags import flags_in
from rayfleet.checks.scope import Subject, per_subject
from rayfleet.checks.templates import volcano_job_spec

BRING_SVC = {"svc", "tensorflow", "pytorch", "mpi", "ray"}
"""The plugins under which a job's pods have host names."""


class Task:
    def __init__(self, spec: Field, index: int) -> None:
        self.spec = spec
        self.name = spec["name"].text() or f"default{index}"
        self.replicas = spec["replicas"].integer() or 0
        self.pod = spec["template"]["spec"]
        self.depends_on = [name for item in spec["dependsOn"]["name"] if (name := item.text())]
        partitions = spec["partitionPolicy"]
        self.partition_minimum = (partitions["minPartitions"].integer() or 0) * (
            partitions["partitionSize"].integer() or 0
        )
        written = spec["minAvailable"].integer()
        self.min_available = self.partition_minimum or self.replicas if written is None else written

    def __str__(self) -> str:
        return f"task '{self.name}'"

    @cached_property
    def script(self) -> str:
        return " ".join(map(script_of, self.pod["containers"]))


class Job:
    def __init__(self, spec: Field) -> None:
        self.spec = spec
        self.tasks = [Task(task, index) for index, task in enumerate(spec["tasks"])]
        self.by_name = {task.name: task for task in self.tasks}
        self.replicas = sum(task.replicas for task in self.tasks)
        self.task_minimum = sum(task.min_available for task in self.tasks)
        self.min_available = spec["minAvailable"].integer() or self.task_minimum
        self.plugins = dict(spec["plugins"].entries())


@per_subject
def job_of(subject: Subject) -> Job:
    return Job(volcano_job_spec(subject))


def role_name(job: Job, plugin: str, role: str) -> str | None:
    """The task or container that has a role in a plugin, if the job has that plugin."""
    if plugin not in job.plugins:
        return None
    flags = flags_in(job.plugins[plugin])
    return flags[role][0] if role in flags else role.removesuffix("Container")
