"""A Ray cluster: on its own, or under a job or a service."""

import re
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.version_numbers import dotted, version_of
from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem, invalid
from rayfleet.spec.ray.demand import DemandSpec
from rayfleet.spec.ray.fault_tolerance import FaultToleranceSpec
from rayfleet.spec.ray.groups import HeadSpec, WorkerGroupSpec
from rayfleet.spec.ray.network import NetworkPolicySpec
from rayfleet.spec.values import Bytes, Count, Cpu, Image, Name, ObjectName, matching
from rayfleet.spec.workload import WorkloadSpec

VERSION_PLACEHOLDER = "{version}"

Upgrade = Literal["recreate", "sideBySide"]

# The first release with token authentication, which is on by default.
_OLDEST_RAY = (2, 52, 0)
_UPSTREAM_NAME = re.compile(r"(?:.*/)?rayproject/ray[\w-]*")
_UPSTREAM_TAG = re.compile(r"(?P<tag>[\w.]+)(?:-extra)?(?:-py3(?P<minor>\d+))?")


def _supported(version: str) -> str:
    if version_of(version) < _OLDEST_RAY:
        raise invalid(
            f"Ray {version} has no token authentication, and its autoscaler misreads KubeRay's "
            "group resources.",
            f"Use {dotted(_OLDEST_RAY)} or later.",
        )
    return version


RayVersion = Annotated[
    str,
    matching(r"\d{1,4}\.\d{1,4}\.\d{1,4}", "Ray version", 'Give all three parts, like "2.58.0".'),
    AfterValidator(_supported),
]


class AutoscalingSpec(Spec):
    idle_timeout_seconds: Count = 60
    """How long a worker is idle before it is removed."""
    upscaling_mode: Literal["Default", "Aggressive", "Conservative"] = "Default"
    """`Conservative` limits pending workers to the number that run."""
    cpu: Cpu = "500m"
    """Cores of the autoscaler, which runs in the head pod on top of the head's own."""
    memory: Bytes = "512Mi"
    """Memory of the autoscaler."""


class RayWorkloadSpec(WorkloadSpec):
    max_alone_is_fixed: ClassVar[bool] = False

    version: RayVersion
    """Ray's version, 2.52.0 or later. It selects every image."""
    python: Literal["3.10", "3.11", "3.12", "3.13", "3.14"] = "3.12"
    """Python's version. With your own image, say what it holds: clients must match it."""
    cuda: Annotated[str, matching(r"\d\d\.\d", "CUDA version", 'Write it like "12.8".')] = "12.8"
    """CUDA's version in the default image of pods that have GPUs."""
    image: Image | None = None
    """Your own image, for every pod. `{version}` in it stands for `version`. Left out, Ray's."""
    gpu_image: Image | None = None
    """Another image for the pods that have GPUs. It and `image` must then hold `{version}`."""
    head: HeadSpec = Field(default_factory=HeadSpec)
    """The head pod."""
    workers: dict[Name, WorkerGroupSpec] = Field(default_factory=dict)
    """Worker groups by name."""
    demands: dict[Name, DemandSpec] = Field(default_factory=dict)
    """What its code will ask Ray for, by a name of your choice. Only the checks read it."""
    autoscaling: AutoscalingSpec | None = None
    """Settings of Ray's autoscaler, which runs whenever a group has a range."""
    fault_tolerance: FaultToleranceSpec | None = None
    """Keeps the cluster's state in Redis, so that it survives the loss of the head. `{}` brings a
    Valkey of its own."""
    auth: Literal["token", "none"] = "token"
    """With `none`, whoever reaches the dashboard or client port can run code."""
    token_secret: ObjectName | None = None
    """Your own Secret with the key `auth_token`. Left out, each cluster gets a random token."""
    network: NetworkPolicySpec = Field(default_factory=NetworkPolicySpec)
    """The network policy."""

    def size_of(self, group: WorkerGroupSpec) -> tuple[int, int]:
        """A group's minimum and maximum number of workers."""
        if group.max is not None and (group.min is not None or not self.max_alone_is_fixed):
            return group.min or 0, group.max
        fixed = next(n for n in (group.replicas, group.min, group.max, 1) if n is not None)
        return fixed, fixed

    @property
    def placed_head(self) -> HeadSpec:
        """A hard topology limit covers the head too, so its pool defaults to the workers'."""
        placed = [group for _, group in sorted(self.workers.items()) if group.pool_names]
        if self.head.pool_names or not placed or not self.topology or self.topology.mode != "hard":
            return self.head
        return self.head.model_copy(update={"pool": placed[0].pool, "pools": placed[0].pools})

    @property
    def autoscales(self) -> bool:
        return any(least < most for least, most in map(self.size_of, self.workers.values()))

    def problems(self) -> Iterator[Problem]:
        yield from self._image_problems()
        yield from self._autoscaling_problems()
        yield from self._egress_problems()
        if self.is_offline and not self.workers:
            yield Problem(("qos",), "Only workers run offline, and there are none.", "Add some.")
        if "headgroup" in self.workers:
            yield Problem(
                ("workers", "headgroup"),
                "KubeRay reserves this name for the head group.",
                "Rename it.",
            )
        if self.token_secret and self.auth == "none":
            yield Problem(("tokenSecret",), "auth: none would ignore the token.", "Remove one.")

    def _image_problems(self) -> Iterator[Problem]:
        for key, image in (("image", self.image), ("gpuImage", self.gpu_image)):
            if image is None:
                continue
            resolved = image.replace(VERSION_PLACEHOLDER, self.version)
            name, tag, _ = ImageRef.parse(resolved)
            upstream = _UPSTREAM_NAME.fullmatch(name) and _UPSTREAM_TAG.match(tag)
            if "{" in resolved or "}" in resolved:
                yield Problem((key,), "Unknown placeholder.", "Only {version} is filled in.")
            elif self.gpu_image and VERSION_PLACEHOLDER not in image:
                yield Problem(
                    (key,),
                    "With two images, nothing would keep head and workers on one Ray version.",
                    "Put {version} in the tag, or use image alone.",
                )
            elif upstream and not f"{upstream['tag']}.".startswith(f"{self.version}."):
                yield Problem(
                    (key,),
                    f"The tag is {upstream['tag']}, but version is {self.version}.",
                    "Write {version} in the tag.",
                )
            elif upstream and (python := f"3.{upstream['minor'] or 10}") != self.python:
                yield Problem(
                    (key,),
                    f"This image has Python {python}, but python is {self.python}.",
                    f'Set python: "{python}".',
                )

    def _autoscaling_problems(self) -> Iterator[Problem]:
        if self.autoscales:
            return
        unused = [("autoscaling",)] if self.autoscaling else []
        timeouts = [
            ("workers", name, "idleTimeoutSeconds")
            for name, group in self.workers.items()
            if group.idle_timeout_seconds is not None
        ]
        for path in (*unused, *timeouts):
            yield Problem(
                path,
                "No worker group has a range, so this would do nothing.",
                "Give a group min and max, or remove it.",
            )

    def _egress_problems(self) -> Iterator[Problem]:
        egress = self.network.egress
        if egress is None:
            return
        if self.autoscales and not egress.api_server:
            yield Problem(
                ("network", "egress", "apiServer"),
                "The autoscaler could not reach the API server.",
                "List the ranges of `kubectl get endpointslice kubernetes -n default`. Off EKS, "
                "add the address of `kubectl get service kubernetes -n default`.",
            )
        if self.fault_tolerance and self.fault_tolerance.redis_address:
            port = int(self.fault_tolerance.redis_address.rpartition(":")[2])
            if not any(port in to.ports or not to.ports for to in egress.allow.values()):
                yield Problem(
                    ("network", "egress", "allow"),
                    "The head could not reach Redis.",
                    f"Add a destination for it, with port {port}.",
                )


class LongRunningSpec(RayWorkloadSpec):
    wait: bool = True
    """False lets `pulumi up` finish before it is ready."""


class RayClusterSpec(LongRunningSpec):
    """A cluster that stays up for clients and submitted jobs."""

    upgrade: Upgrade = "recreate"
    """What a new version, image or other edit of the pods does. `recreate` ends every pod and
    then starts the new ones. `sideBySide` starts a second cluster, moves the address to it once
    it is ready, and then deletes the first, so it needs room for both."""

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.upgrade == "sideBySide" and not self.wait:
            yield Problem(
                ("wait",),
                "Without the wait, the old cluster would go before the new one is ready.",
                "Remove it, or set upgrade: recreate.",
            )
        if self.upgrade == "sideBySide" and self.placement:
            yield Problem(
                ("upgrade",),
                "Karmada could send the second cluster to another member than the first.",
                "Remove it, or name a cluster instead of a placement.",
            )
