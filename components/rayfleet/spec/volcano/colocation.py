"""Colocation settings for Volcano's agent on one pool's nodes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field
from pydantic.alias_generators import to_camel

from rayfleet.conventions.version_numbers import version_of
from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import matching

Percent = Annotated[int, Field(ge=1, le=100)]
Oversold = Literal["cpu", "memory"]
OperatingSystem = Literal[
    "amazon-linux-2023", "amazon-linux-2", "ubuntu-22.04", "ubuntu-24.04", "openeuler", "linux"
]

EKS_NODE_OS: OperatingSystem = "amazon-linux-2023"

_BURST_SINCE = (5, 14)


@dataclass(frozen=True)
class _Kernel:
    version: str
    cgroup_version: int


_AS_SHIPPED = {
    "amazon-linux-2023": _Kernel("6.1", 2),
    "amazon-linux-2": _Kernel("5.10", 1),
    "ubuntu-22.04": _Kernel("5.15", 2),
    "ubuntu-24.04": _Kernel("6.8", 2),
    "openeuler": _Kernel("5.10", 1),
}
_OPEN_EULER_ONLY = {
    "cpu_qos": "Use cpuThrottling.",
    "memory_qos": "Use memoryQosV2.",
    "network_qos": "Remove it.",
}


class WatermarksSpec(Spec):
    low: Percent
    """Percent of the node in use at which it takes offline pods again."""
    high: Percent
    """Percent of the node in use at which, after a minute, offline pods are evicted."""

    def problems(self) -> Iterator[Problem]:
        if self.low > self.high:
            yield Problem(("low",), f"low {self.low} is above high {self.high}.", "Lower it.")


class EvictionSpec(Spec):
    cpu: WatermarksSpec = Field(default_factory=lambda: WatermarksSpec(low=30, high=80))
    """Left out, 30 and 80."""
    memory: WatermarksSpec = Field(default_factory=lambda: WatermarksSpec(low=30, high=60))
    """Left out, 30 and 60."""


class CpuThrottlingSpec(Spec):
    threshold: Percent = 80
    """Percent of the node's CPU that online and offline pods may take together."""
    jitter_limit: Annotated[int, Field(ge=0, le=100)] = 1
    """Changes of the offline quota below this percentage are not applied."""
    recover_limit: Percent = 10
    """The most, in percent, by which the offline quota rises in one step."""


class NetworkQosSpec(Spec):
    online_watermark: Percent = 80
    """Percent of the bandwidth above which online traffic holds offline traffic down."""
    offline: WatermarksSpec = Field(default_factory=lambda: WatermarksSpec(low=10, high=40))
    """Offline pods' percent of the bandwidth: `low` above that mark, `high` below it."""


class ColocationSpec(Spec):
    os: OperatingSystem | None = None
    """The nodes' system; `openeuler` means 22.03 SP2 or later. Required on an existing cluster."""
    kernel: (
        Annotated[str, matching(r"\d{1,3}\.\d{1,3}", "kernel version", 'Write it like "6.1".')]
        | None
    ) = None
    """The kernel's version. Left out, the one that `os` ships."""
    cgroup_version: Literal[1, 2] | None = None
    """Left out, the one that `os` ships."""
    cgroup_driver: Literal["systemd", "cgroupfs", "detect"] = "systemd"
    """The kubelet's. `detect` leaves it to the agent, which needs it stated in
    `/var/lib/kubelet/config.yaml`."""
    oversubscription: list[Oversold] = Field(default=["cpu", "memory"])
    """What is offered to offline pods while online pods leave it unused. `[]` offers nothing."""
    eviction: EvictionSpec = Field(default_factory=EvictionSpec)
    """When offline pods must leave."""
    cpu_burst: bool = False
    """Lets pods that ask for it exceed their CPU limit briefly. Needs kernel 5.14."""
    cpu_throttling: CpuThrottlingSpec | None = None
    """Caps the CPU of all pods that request no ordinary cpu or memory. `{}` turns it on."""
    memory_qos_v2: bool = False
    """Applies workloads' `qos.memory`. Needs cgroup v2."""
    cpu_qos: bool = False
    """The kernel runs online pods first. Only on openEuler."""
    memory_qos: bool = False
    """The kernel kills offline pods first. Only on openEuler."""
    network_qos: NetworkQosSpec | None = None
    """Online traffic goes first. Only on openEuler."""

    def problems(self) -> Iterator[Problem]:
        system = self.os or EKS_NODE_OS
        for key, fix in _OPEN_EULER_ONLY.items():
            if getattr(self, key) and system != "openeuler":
                message = f"Only openEuler's kernel has this, so on {system} it would do nothing."
                yield Problem((to_camel(key),), message, fix)
        for key in ("cpu_throttling", "eviction"):
            if key in self.model_fields_set and getattr(self, key) and not self.oversubscription:
                message = "The agent does this only on nodes with oversubscription."
                yield Problem((to_camel(key),), message, "Remove it, or oversubscribe.")
        if system == "linux" and not (self.kernel and self.cgroup_version):
            yield Problem(
                ("os",),
                "rayfleet does not know the kernel of this operating system.",
                "Give kernel and cgroupVersion.",
            )
        else:
            yield from self._kernel_problems(system)

    def _kernel_problems(self, system: str) -> Iterator[Problem]:
        kernel = _AS_SHIPPED.get(system, _Kernel("", 0))
        kernel = replace(
            kernel,
            version=self.kernel or kernel.version,
            cgroup_version=self.cgroup_version or kernel.cgroup_version,
        )
        too_old = version_of(kernel.version) < _BURST_SINCE
        if self.cpu_burst and too_old and system != "openeuler":
            yield Problem(
                ("cpuBurst",),
                f"CPU burst needs kernel 5.14, and {system} has {kernel.version}.",
                "Remove it, or give the nodes' newer kernel.",
            )
        if self.memory_qos_v2 and kernel.cgroup_version != 2:
            yield Problem(
                ("memoryQosV2",),
                f"MemoryQoSV2 needs cgroup v2, and {system} has v1.",
                "Remove it, or give cgroupVersion: 2 if the nodes run that.",
            )
