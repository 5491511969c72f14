"""The settings of one container, and the sidecars and init containers beside a pod's main one."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.mounts import MountPath, MountSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import parse_quantity
from rayfleet.spec.resources import Resources, short_name
from rayfleet.spec.secret import Env, EnvName
from rayfleet.spec.values import Bytes, Cpu, Image, ObjectName, Port, matching

_Compressible = Literal["cpu", "memory", "ephemeral-storage"]
_PortName = Annotated[
    str,
    matching(
        r"(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*",
        "port name",
        "Use at most 15 lower-case letters, digits and '-', with at least one letter.",
    ),
]
PullPolicy = Literal["Always", "IfNotPresent", "Never"]


class EnvFromSpec(Spec):
    secret: ObjectName | None = None
    """A Secret in the workload's namespace."""
    config_map: ObjectName | None = None
    """A ConfigMap in the workload's namespace."""
    prefix: EnvName | None = None
    """Put before each key."""
    optional: bool = False
    """True starts the pod even if it is missing."""

    @classmethod
    def not_a_map(cls, value: object) -> Problem:
        return Problem((), "Expected a map.", "Write {secret: NAME} or {configMap: NAME}.")

    def problems(self) -> Iterator[Problem]:
        if (self.secret is None) == (self.config_map is None):
            yield Problem((), "An entry names one object.", "Give either secret or configMap.")


class ContainerSettings(Spec):
    """What a workload can state for all of its main containers, and a group for its own."""

    env_from: list[EnvFromSpec] = Field(default_factory=list)
    """Secrets and ConfigMaps whose keys all become variables. `env` and later entries win."""
    mounts: dict[MountPath, MountSpec] = Field(default_factory=dict)
    """Files and folders, by the path at which they appear."""
    image_pull_policy: PullPolicy | None = None
    """When a node pulls the image. Left out, only if it lacks it or the tag is `latest`."""
    security_context: Freeform = Field(default_factory=dict)
    """The container's, as Kubernetes writes it, such as `{capabilities: {add: [SYS_PTRACE]}}`."""


class ContainerSpec(ContainerSettings):
    requests: Resources = Field(default_factory=dict)
    """The `cpu`, `memory` or `ephemeral-storage` to reserve, where that is less than the limit."""
    unlimited: list[_Compressible] = Field(default_factory=list)
    """Resources that get a request and no limit, such as `[cpu]`."""
    ports: dict[_PortName, Port] = Field(default_factory=dict)
    """Named TCP ports. On a Ray head they are added to Ray's own."""
    lifecycle: Freeform = Field(default_factory=dict)
    """The `postStart` and `preStop` hooks, as Kubernetes writes them."""
    startup_probe: Freeform = Field(default_factory=dict)
    """As Kubernetes writes it."""
    readiness_probe: Freeform = Field(default_factory=dict)
    """As Kubernetes writes it. On a Ray container it replaces KubeRay's."""
    liveness_probe: Freeform = Field(default_factory=dict)
    """As Kubernetes writes it. On a Ray container it replaces KubeRay's."""

    def request_problems(self, limits: Mapping[str, str | None]) -> Iterator[Problem]:
        for name, request in self.requests.items():
            at, limit = ("requests", short_name(name)), limits.get(name)
            if name not in ("cpu", "memory", "ephemeral-storage"):
                message = f"Kubernetes reserves all of the {short_name(name)} that a pod may use."
                yield Problem(at, message, "Give only cpu, memory or ephemeral-storage here.")
            elif (
                limit
                and name not in self.unlimited
                and parse_quantity(request) > parse_quantity(limit)
            ):
                message = f"The request of {request} is above the limit of {limit}."
                yield Problem(at, message, f"Lower it, or raise {name}.")


class ExtraContainerSpec(ContainerSpec):
    image: Image | None = None
    """Left out, that of the pod's main container."""
    command: list[str] = Field(default_factory=list)
    """The program and its arguments; no shell is involved. Left out, the image's."""
    args: list[str] = Field(default_factory=list)
    """Further arguments. Left out with `command`, the image's."""
    env: Env = Field(default_factory=dict)
    """Its environment variables. It gets none of the main container's."""
    cpu: Cpu | None = None
    """Its cores. Left out, `100m` for a sidecar, and the pod's for an init container."""
    memory: Bytes | None = None
    """Its memory. Left out, `128Mi` for a sidecar, and the pod's for an init container."""

    def problems(self) -> Iterator[Problem]:
        yield from self.request_problems({"cpu": self.cpu, "memory": self.memory})
        if not (self.image or self.command):
            message = "With neither an image nor a command, it has nothing of its own to run."
            yield Problem((), message, "Add one of them.")
