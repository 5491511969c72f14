"""A Ray job, on a cluster of its own or on a standing one, once or on a schedule."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from rayfleet.spec.base import Spec
from rayfleet.spec.cron import Schedule, TimeZone
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.groups import CustomResourceName
from rayfleet.spec.ray.guest_jobs import guest_problems
from rayfleet.spec.ray.runtime_env import RuntimeEnvSpec
from rayfleet.spec.values import Count, Name, Positive, Text, matching

_PLAIN_WORDS = re.compile(r"[\w@%+=:,./ -]+", re.ASCII)
_FROM_CLIENT = "(from the client)"


_JobId = Annotated[str, matching(r"[\w.-]*", "id", "Use letters, digits and _ . -.")]
_Share = Annotated[float, Field(gt=0)]


class DriverSpec(Spec):
    cpu: _Share | None = None
    """Ray CPUs for the entrypoint."""
    gpu: _Share | None = None
    """Ray GPUs for the entrypoint."""
    resources: dict[CustomResourceName, _Share] = Field(default_factory=dict)
    """Custom resources for the entrypoint."""


class RayJobSpec(RayWorkloadSpec):
    max_alone_is_fixed: ClassVar[bool] = True

    entrypoint: Text
    """The shell command that Ray runs on the head. Left out only with `submitFrom: client`."""
    ray_cluster: Name | None = None
    """A standing Ray cluster to run on, instead of one of its own. The job takes its version,
    namespace and queue from one of the stack's."""
    job_id: _JobId | None = None
    """The id under which Ray knows the job. Left out or empty, KubeRay makes one up."""
    driver: DriverSpec = Field(default_factory=DriverSpec)
    """What the entrypoint itself holds. With any of it, it runs on a node that has as much."""
    runtime_env: RuntimeEnvSpec = Field(default_factory=RuntimeEnvSpec)
    """Code and packages for the job."""
    deadline_seconds: Positive | None = None
    """The job fails after this long, waiting included. Left out, there is no limit."""
    retries: Count = 0
    """How often a failed job runs again, each time on a new cluster."""
    teardown: bool = True
    """False keeps the cluster, and its GPUs, after the job ends."""
    teardown_after_seconds: Count = 0
    """How long the cluster stays after the job ends."""
    deletion_rules: list[Freeform] = Field(default_factory=list)
    """Instead of those two: KubeRay's rules, as it writes them, for what goes after which outcome.
    A cluster that no rule covers stays, as that of a stopped job does."""
    schedule: Schedule | None = None
    """A cron schedule. Runs may overlap, and they go to Volcano's `default` queue, or in a team's
    namespace to the team's first."""
    time_zone: TimeZone | None = None
    """The schedule's time zone. Left out, the operator's."""
    submit_from: Literal["pod", "operator", "head", "client"] | None = None
    """`pod` keeps the job's log in a submitter pod after teardown, but passes the entrypoint and
    runtime env through that pod's shell. Left out: `pod`, unless the shell would change them.
    `head` submits from a container in the head pod, also through a shell. With `client`, the
    cluster waits for you to submit, and to write the job's id into the RayJob's `jobId`."""

    @model_validator(mode="before")
    @classmethod
    def _client_brings_the_entrypoint(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("submitFrom", data.get("submit_from")) == "client":
            return {"entrypoint": _FROM_CLIENT} | data
        return data

    @property
    def survives_submitter_shell(self) -> bool:
        """KubeRay pastes the entrypoint bare, and the runtime env in double quotes, into bash."""
        runtime_env = json.dumps(self.runtime_env.in_ray_spelling())
        return bool(_PLAIN_WORDS.fullmatch(self.entrypoint)) and not re.search("[$`]", runtime_env)

    @property
    def has_submitter_pod(self) -> bool:
        if self.ray_cluster:
            return False
        return self.submit_from in (None, "pod") and self.survives_submitter_shell

    def problems(self) -> Iterator[Problem]:
        yield from guest_problems(self) if self.ray_cluster else super().problems()
        yield from self.job_wait_problems()
        if self.job_id and self.ray_cluster:
            message = "The cluster outlives the job, and would take a later run for this one."
            yield Problem(("jobId",), message, "Remove it.")
        if self.schedule:
            yield from self._schedule_problems()
        elif self.time_zone:
            yield Problem(("timeZone",), "There is no schedule.", "Add one, or remove timeZone.")
        if self.teardown_after_seconds and not self.teardown:
            yield Problem(
                ("teardownAfterSeconds",), "teardown: false never tears down.", "Remove one."
            )
        is_stated = self.teardown and "teardown" in self.model_fields_set
        if self.deletion_rules and (is_stated or self.teardown_after_seconds):
            message = "KubeRay takes either these rules or teardown."
            yield Problem(("deletionRules",), message, "Remove teardown and its seconds.")
        if self.submit_from == "client":
            given = {"entrypoint": self.entrypoint != _FROM_CLIENT, "retries": self.retries}
            given["runtimeEnv"] = bool(self.runtime_env.in_ray_spelling())
            for key in filter(given.get, given):
                yield Problem((key,), "KubeRay submits nothing for a client's job.", "Remove it.")
        has_shell = self.submit_from in ("pod", "head") and not self.ray_cluster
        if has_shell and not self.survives_submitter_shell:
            yield Problem(
                ("submitFrom",),
                "The submitter pod's shell would act on the quotes, $ or operators in the "
                "entrypoint or runtime env.",
                "Remove submitFrom, or move the command into a script.",
            )

    def unqueued_runs(self, kueues_queues: Collection[str]) -> Iterator[Problem]:
        """Kueue reads the queue from the pods, which KubeRay does pass on."""
        is_in_kueue = self.kueue and not self.adopted and self.queue in kueues_queues
        if self.schedule and self.queue not in (None, "default") and not is_in_kueue:
            yield Problem(
                ("queue",),
                f"KubeRay passes no queue to scheduled runs: they would skip '{self.queue}' and "
                "its limits, and land in 'default'.",
                "Remove it, or let rayfleet:kueue hold the runs to it.",
            )

    def _schedule_problems(self) -> Iterator[Problem]:
        fix = "Remove it, or remove schedule and start the job from outside."
        if self.priority_class:
            yield Problem(
                ("priorityClass",), "KubeRay passes no priority to a scheduled run's gang.", fix
            )
        if self.topology:
            yield Problem(("topology",), "KubeRay passes no limit to a scheduled run's gang.", fix)
        if self.wait:
            yield Problem(("wait",), "A schedule has no end to wait for.", "Remove one of them.")
        if not (self.teardown or self.deletion_rules):
            yield Problem(
                ("teardown",),
                "Every scheduled run would leave a cluster behind.",
                "Remove it; teardownAfterSeconds keeps each for a while.",
            )
