"""Volcano's own batch jobs."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem, choices
from rayfleet.spec.values import Bytes, Count, Image, Name, Positive, Text
from rayfleet.spec.workload import PodSpec, WorkloadSpec

Event = Literal[
    "*", "PodFailed", "PodEvicted", "PodPending", "Unknown", "TaskCompleted", "TaskFailed",
    "JobUpdated",
]  # fmt: skip
Action = Literal[
    "AbortJob", "RestartJob", "RestartTask", "RestartPod", "RestartPartition", "TerminateJob",
    "CompleteJob", "ResumeJob",
]  # fmt: skip
Plugin = Literal["ssh", "env", "svc", "tensorflow", "mpi", "pytorch", "hcclrank", "ray"]

_MAX_POD_NAME_LENGTH = 63
# The plugins that wire every pod to one task: the flag that names it, and its default name.
_LEADING_TASKS: dict[Plugin, tuple[str, str]] = {
    "mpi": ("--master=", "master"),
    "pytorch": ("--master=", "master"),
    "ray": ("--head=", "head"),
}


class PolicySpec(Spec):
    events: list[Event] = Field(default_factory=list)
    """The events that trigger the action."""
    exit_code: Annotated[int, Field(ge=1, le=255)] | None = None
    """The exit code that triggers the action, instead of events."""
    action: Action
    """What Volcano does."""
    timeout_seconds: Positive | None = None
    """How long Volcano waits before it acts."""

    def problems(self) -> Iterator[Problem]:
        if bool(self.events) == (self.exit_code is not None):
            yield Problem((), "A policy has one trigger.", "Give either events or exitCode.")


class TaskSpec(PodSpec):
    replicas: Positive = 1
    """How many pods."""
    min_available: Count | None = None
    """How many of them the gang needs. Left out, all."""
    image: Image | None = None
    """This task's image, over the job's."""
    command: list[str] = Field(default_factory=list)
    """The program and its arguments; no shell is involved. Left out, the image's."""
    working_dir: Text | None = None
    """The folder that the command starts in."""
    shared_memory: Bytes | None = None
    """The size of `/dev/shm`, which counts against `memory`. Left out, a pod with GPUs may use
    all its memory for it, as NCCL and data loaders need more than the usual 64Mi."""
    restart_policy: Literal["Never", "OnFailure"] = "Never"
    """Whether the kubelet restarts a failed container in place."""
    policies: list[PolicySpec] = Field(default_factory=list)
    """Reactions to this task's events, before the job's."""

    @property
    def gang_size(self) -> int:
        return self.replicas if self.min_available is None else self.min_available

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from _policy_problems(self.policies)
        if self.gang_size > self.replicas:
            yield Problem(
                ("minAvailable",),
                f"minAvailable {self.min_available} is above replicas {self.replicas}.",
                "Lower it.",
            )


class VolcanoJobSpec(WorkloadSpec):
    image: Image | None = None
    """The image of tasks that name none."""
    tasks: dict[Name, TaskSpec] = Field(min_length=1)
    """Groups of identical pods, by name."""
    max_retry: Positive = 3
    """Restarts before the job fails. Volcano reads 0 as 3; for none, use other `policies`."""
    policies: list[PolicySpec] = Field(
        default_factory=lambda: [
            PolicySpec(events=["PodEvicted", "PodFailed"], action="RestartJob")
        ]
    )
    """Reactions to events. Left out, the whole gang restarts when a pod fails or is evicted;
    in an offline job, an evicted pod is only replaced."""
    plugins: dict[Plugin, list[str]] = Field(default_factory=dict)
    """Job plugins, each with its arguments."""

    def effective_policies(self, *, in_kueue: bool = False) -> list[PolicySpec]:
        # Evictions are routine for an offline job, and would soon use up its retries. Kueue evicts
        # all pods itself. It may also delete the first pod of a restart, and a second restart
        # that soon can leave Volcano's job without pods for good.
        if (self.is_offline or in_kueue) and "policies" not in self.model_fields_set:
            return [PolicySpec(events=["PodFailed"], action="RestartJob")]
        return self.policies

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self.job_wait_problems()
        yield from _policy_problems(self.policies)
        for name, task in self.tasks.items():
            if not (task.image or self.image):
                yield Problem(
                    ("tasks", name, "image"), "The task has no image.", "Set it here or on the job."
                )
        for plugin, (flag, default) in _LEADING_TASKS.items():
            named = [a.removeprefix(flag) for a in self.plugins.get(plugin, []) if flag in a]
            leader = named[-1] if named else default
            if plugin in self.plugins and leader not in self.tasks:
                yield Problem(
                    ("plugins", plugin),
                    f"The plugin needs a task named '{leader}'.",
                    f"Name one with {flag}TASK. {choices(leader, list(self.tasks))}",
                )

    def name_problems(self, name: str) -> Iterator[Problem]:
        for task_name, task in self.tasks.items():
            pod = f"{name}-{task_name}-{task.replicas - 1}"
            if len(pod) > _MAX_POD_NAME_LENGTH:
                yield Problem(
                    ("tasks", task_name),
                    f"Pod name {pod} has {len(pod)} characters, over {_MAX_POD_NAME_LENGTH}.",
                    "Shorten the job's or the task's name.",
                )


def _policy_problems(policies: Sequence[PolicySpec]) -> Iterator[Problem]:
    seen: set[str | int] = set()
    for index, policy in enumerate(policies):
        for trigger in (*policy.events, *filter(None, [policy.exit_code])):
            events = {other for other in (*seen, trigger) if isinstance(other, str)}
            if trigger in seen or (trigger in events and "*" in events and len(events) > 1):
                yield Problem(
                    ("policies", index),
                    f"{trigger} overlaps with an earlier trigger.",
                    "Name each event and exit code once, and use * only on its own.",
                )
            seen.add(trigger)
