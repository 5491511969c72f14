"""The settings of one container, and the sidecars and init containers beside a pod's main one."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.mounts import MountPath, MountSpec
from rayfleet.spec.problems import Problem, invalid, shown
from rayfleet.spec.quantity import parse_quantity
from rayfleet.spec.resources import Resources, short_name
from rayfleet.spec.secret import Env, EnvName
from rayfleet.spec.values import Bytes, Cpu, Image, ObjectName, matching

_Compressible = Literal["cpu", "memory", "ephemeral-storage"]
_PortName = Annotated[
    str,
    matching(
        r"(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*",
        "port name",
        "Use at most 15 lower-case letters, digits and '-', with at least one letter.",
    ),
]


def _port(value: Any) -> int | str:
    found = re.fullmatch(r"([0-9]{1,5})/(TCP|UDP|SCTP)", value) if type(value) is str else None
    number = int(found[1]) if found else value
    if type(number) is not int or not 0 < number < 2**16:
        fix = "Write a number from 1 to 65535, or one with its protocol, like 8125/UDP."
        raise invalid(f"{shown(value)} is not a port.", fix)
    return found[0] if found else number


def port_number(port: int | str) -> int:
    return int(str(port).partition("/")[0])


ContainerPort = Annotated[int | str, BeforeValidator(_port)]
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
    ports: dict[_PortName, ContainerPort] = Field(default_factory=dict)
    """Named ports, each a number or like `8125/UDP`. On a Ray head they are added to Ray's."""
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
