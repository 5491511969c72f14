"""The pod settings that a workload can state for all of its pods, and a group for its own."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.containers import ContainerSettings, ExtraContainerSpec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import Count, LabelKey, Labels, LabelValue, Name


class TolerationSpec(Spec):
    key: LabelKey | None = None
    """The taint's key. Left out, with `Exists`, every taint."""
    operator: Literal["Equal", "Exists"] | None = None
    """`Exists` takes any value. Left out, `Equal`."""
    value: LabelValue | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. Left out, any."""
    toleration_seconds: Count | None = None
    """With `NoExecute`, how long the pod stays."""


class PodSettings(ContainerSettings):
    """A group's value goes over its workload's. Maps merge by key, and lists are joined."""

    annotations: dict[LabelKey, str] = Field(default_factory=dict)
    """Kubernetes annotations for the pods. A workload's are put on its object too."""
    run_as_user: Count | None = None
    """The user id of the pod's processes. Left out, the image's: 1000 in Ray's."""
    run_as_group: Count | None = None
    """Their group id."""
    fs_group: Count | None = None
    """The group that is given the files of mounted volumes."""
    termination_grace_period_seconds: Count | None = None
    """How long a pod has between SIGTERM and SIGKILL. Left out, 30."""
    sidecars: dict[Name, ExtraContainerSpec] = Field(default_factory=dict)
    """Containers that run beside the main one, by name. Their size adds to the pod's."""
    init_containers: dict[Name, ExtraContainerSpec] = Field(default_factory=dict)
    """Containers that run to their end before it starts, in the order of their names."""
    node_selector: Labels = Field(default_factory=dict)
    """Labels that the node must have, beside those of `pool`."""
    tolerations: list[TolerationSpec] = Field(default_factory=list)
    """Taints that the pods accept, beside those of `pool`."""
    affinity: Freeform = Field(default_factory=dict)
    """As Kubernetes writes it."""

    def problems(self) -> Iterator[Problem]:
        for path, mount in self.mounts.items():
            if mount.same_as:
                yield Problem(
                    ("mounts", path, "sameAs"),
                    "Only a sidecar or an init container can share the main container's mount.",
                    "Name the source itself.",
                )
