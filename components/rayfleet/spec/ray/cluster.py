"""A Ray cluster: on its own, or under a job or a service."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from rayfleet.conventions.version_numbers import Version, version_of
from rayfleet.spec.base import Spec
from rayfleet.spec.containers import EnvFromSpec, PullPolicy
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray import releases
from rayfleet.spec.ray.demand import DemandSpec
from rayfleet.spec.ray.fault_tolerance import FaultToleranceSpec
from rayfleet.spec.ray.groups import HeadSpec, WorkerGroupSpec
from rayfleet.spec.ray.network import NetworkPolicySpec
from rayfleet.spec.ray.version import RayVersion, version_problems, with_version_defaults
from rayfleet.spec.secret import Env
from rayfleet.spec.values import Bytes, Count, Cpu, Image, Name, ObjectName, matching
from rayfleet.spec.workload import WorkloadSpec

Upgrade = Literal["recreate", "sideBySide"]


class AutoscalingSpec(Spec):
    idle_timeout_seconds: Count = 60
    """How long a worker is idle before it is removed."""
    upscaling_mode: Literal["Default", "Aggressive", "Conservative"] = "Default"
    """`Conservative` limits pending workers to the number that run."""
    cpu: Cpu = "500m"
    """Cores of the autoscaler, which runs in the head pod on top of the head's own."""
    memory: Bytes = "512Mi"
    """Memory of the autoscaler."""
    version: Literal["v1", "v2"] | None = None
    """Which of Ray's autoscalers runs. Left out, `v2` from Ray 2.47, and `v1` before."""
    env: Env = Field(default_factory=dict)
    """Environment variables of the autoscaler."""
    env_from: list[EnvFromSpec] = Field(default_factory=list)
    """Secrets and ConfigMaps whose keys become its variables."""
    command: list[str] = Field(default_factory=list)
    """Replaces its command. `$KUBERAY_GEN_AUTOSCALER_START_CMD` holds KubeRay's own."""
    args: list[str] = Field(default_factory=list)
    """Replaces its arguments."""
    security_context: Freeform | None = None
    """Its container's, as Kubernetes writes it."""
    image_pull_policy: PullPolicy | None = None
    """When a node pulls the autoscaler's image, which is the head's."""


class RayWorkloadSpec(WorkloadSpec):
    max_alone_is_fixed: ClassVar[bool] = False
    when_adopted: ClassVar[dict[str, Any]] = WorkloadSpec.when_adopted | {
        "auth": "none",
        "network": {"policy": False},
        "head": {"takes_work": True},
    }

    version: RayVersion
    """Ray's version, 2.9.0 or later. It selects every image."""
    python: Literal["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"] = "3.12"
    """Python's version. With your own image, say what it holds: clients must match it. Left
    out: what the tag of one of Ray's images says, and 3.11 before Ray 2.50."""
    cuda: Annotated[str, matching(r"\d\d\.\d", "CUDA version", 'Write it like "12.8".')] = "12.8"
    """CUDA's version in the default image of pods that have GPUs. Before Ray 2.50, 12.1."""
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
    auth: Literal["token", "kubernetes", "none"] = "token"
    """With `none`, whoever reaches the dashboard or client port can run code. That is all that Ray
    has before 2.52. `kubernetes` takes ServiceAccounts' and users' own tokens, on a cluster."""
    tls: bool = False
    """True encrypts the traffic between Ray's processes. It needs cert-manager on the cluster."""
    token_secret: ObjectName | None = None
    """Your own Secret with the key `auth_token`. Left out, each cluster gets a random token."""
    network: NetworkPolicySpec = Field(default_factory=NetworkPolicySpec)
    """The network policy."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_its_version(cls, data: Any) -> Any:
        return with_version_defaults(data) if isinstance(data, dict) else data

    @property
    def release(self) -> Version:
        return version_of(self.version)

    @property
    def autoscaler_version(self) -> str:
        stated = self.autoscaling and self.autoscaling.version
        return stated or ("v2" if self.release >= releases.AUTOSCALER_V2 else "v1")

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
        yield from super().problems()
        yield from version_problems(self)
        yield from self.adoption_problems(network=self.network.policy)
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
        if self.token_secret and self.auth != "token" and self.release >= releases.TOKEN_AUTH:
            message = f"auth: {self.auth} would ignore the token."
            yield Problem(("tokenSecret",), message, "Remove one.")
        if self.auth == "kubernetes" and not isinstance(self, RayClusterSpec):
            message = "KubeRay takes Kubernetes tokens only on a cluster that stands alone."
            yield Problem(("auth",), message, "Use token.")
        elif self.auth == "kubernetes" and not (self.service_account or self.head.service_account):
            message = "Ray asks the API server about each token, and its pods have no right to."
            fix = "Name a serviceAccount that may create TokenReviews and SubjectAccessReviews."
            yield Problem(("auth",), message, fix)

    def _autoscaling_problems(self) -> Iterator[Problem]:
        if self.autoscales:
            for name, group in self.workers.items():
                if group.bounds:
                    message = "Another group starts the autoscaler, which would scale this too."
                    yield Problem(("workers", name, "bounds"), message, "Remove it.")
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
        yield from self.adoption_problems(upgrade=self.upgrade == "sideBySide")
        if self.upgrade == "sideBySide" and not (self.wait or self.adopted or self.hand_back):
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
