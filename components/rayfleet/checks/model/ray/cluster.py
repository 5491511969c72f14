"""The cluster of a RayCluster, RayJob or RayService, read once for all the rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.ray.images import version_in_image
from rayfleet.checks.scope import Subject, per_subject
from rayfleet.checks.templates import ray_cluster_spec, ray_job_spec
from rayfleet.conventions.version_numbers import Version, dotted, parse_version
from rayfleet.render.objects import MANAGED_BY

JOB_KINDS = (kinds.RAY_JOB, kinds.RAY_CRON_JOB)
UNBOUNDED = 2**31 - 1
HEAD_GROUP = "headgroup"


def by_name(items: Field) -> dict[str, Field]:
    """A list such as `env` or `ports`."""
    if type(items.raw) is not list:
        return {}
    return {name: item for item in items if type(name := mapping(item).get("name")) is str}


def is_from_a_stack(subject: Subject) -> bool:
    """Whether rayfleet rendered it, with its defaults."""
    labels = subject.body["metadata"]["labels"]
    return all(labels[key].raw == value for key, value in MANAGED_BY.items())


class Group:
    """The head or a worker group. Ray runs in its first container."""

    def __init__(self, spec: Field, *, is_head: bool) -> None:
        self.spec = spec
        self.is_head = is_head
        self.keys = mapping(spec)
        name = self.keys.get("groupName")
        self.name = HEAD_GROUP if is_head else name if type(name) is str else ""
        self.pod = spec["template"]["spec"]
        self.container = self.pod["containers"][0]
        self.resources = self.container["resources"]
        self.limits = self.resources["limits"]
        self.params = spec["rayStartParams"]
        self.flags = mapping(self.params)
        self.env = by_name(self.container["env"])

    def __str__(self) -> str:
        return "the head" if self.is_head else f"worker group '{self.name}'"

    def param(self, flag: str) -> str | None:
        return self.params[flag].text() if flag in self.flags else None

    def number(self, flag: str, default: int | None = None) -> int | None:
        """A `rayStartParams` flag as a number. None if it is something else, such as a variable."""
        if flag not in self.flags or (text := self.param(flag)) is None:
            return default
        digits = text.strip("'\"")
        return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 30 else None

    def gpus(self) -> int:
        """The GPUs in the container's limits, as the operator counts them."""
        names = (name for name in mapping(self.limits) if name.endswith("gpu"))
        return int(sum(self.limits[name].quantity() or 0 for name in names))


@dataclass(frozen=True)
class RayClusterView:
    kind: str
    spec: Field
    keys: dict[str, Any]
    metadata: Field
    head: Group
    workers: list[Group]
    groups: list[Group]
    """Empty for a job that has no cluster of its own."""
    job: Field
    """Absent unless it is a job."""

    @cached_property
    def autoscaling(self) -> bool:
        return "enableInTreeAutoscaling" in self.keys and bool(
            self.spec["enableInTreeAutoscaling"].flag()
        )

    @cached_property
    def version(self) -> Version | None:
        return parse_version(self.spec["rayVersion"].text())

    @cached_property
    def release(self) -> Version | None:
        """The Ray that runs: that in the tag of the head's image, or else the stated one."""
        return version_in_image(self.head.container) or self.version

    @cached_property
    def submission_mode(self) -> str:
        return self.job["submissionMode"].text() or "K8sJobMode"

    def annotation(self, key: str) -> Field:
        return self.metadata["annotations"][key]

    def lacks_version(self, oldest: Version) -> str | None:
        """The words for a `rayVersion` that is missing or below `oldest`. None if it suffices."""
        if self.version is not None and self.version >= oldest:
            return None
        written = self.spec["rayVersion"].text()
        actual = f"rayVersion is '{written}'" if written else "rayVersion is not set"
        return f"needs Ray {dotted(oldest)} or later, and {actual}"


@per_subject
def cluster_of(subject: Subject) -> RayClusterView:
    spec = ray_cluster_spec(subject)
    head = Group(spec["headGroupSpec"], is_head=True)
    listed = spec["workerGroupSpecs"]
    workers = [Group(item, is_head=False) for item in listed] if type(listed.raw) is list else []
    return RayClusterView(
        subject.kind,
        spec,
        mapping(spec),
        subject.body["metadata"],
        head,
        workers,
        [head, *workers] if head.spec else workers,
        ray_job_spec(subject) if subject.kind in JOB_KINDS else Field(None),
    )
