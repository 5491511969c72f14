"""Node pools: groups of identical nodes, or Karpenter's NodePools."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from rayfleet.spec.aws.machine import MachineSpec
from rayfleet.spec.aws.mixtures import mixture_problems
from rayfleet.spec.aws.values import KubernetesVersion, id_of
from rayfleet.spec.aws.zones import ZoneId
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform, leaves
from rayfleet.spec.gpu import WITHOUT_MIG, MigSpec, TimeSlicingSpec, mig_profiles
from rayfleet.spec.instance_types import (
    Architecture,
    InstanceType,
    InstanceTypeName,
    instance_type,
    known_type,
)
from rayfleet.spec.karpenter import KarpenterPoolSpec
from rayfleet.spec.karpenter_types import allowed_types
from rayfleet.spec.problems import Problem, choices, invalid
from rayfleet.spec.quantity import GPU
from rayfleet.spec.resources import Resources
from rayfleet.spec.values import Bytes, Count, Cpu, LabelKey, Labels, LabelValue, Positive, Text
from rayfleet.spec.volcano.colocation import ColocationSpec

ReservationId = Annotated[str, id_of("cr", "reservation")]


class TaintSpec(Spec):
    key: LabelKey
    """The taint's key."""
    value: LabelValue = "true"
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"
    """What happens to pods that do not tolerate it."""


class NodePoolSpec(Spec):
    machine: MachineSpec | None = None
    """The figures of an `instanceType` that rayfleet does not know."""
    instance_type: LabelValue | None = None
    """The EC2 type, from which sizes, architecture and GPUs follow."""
    alternative_types: list[InstanceTypeName] = Field(default_factory=list, max_length=19)
    """Types of the same shape that EC2 may launch instead, which makes spot easier to get."""
    karpenter: KarpenterPoolSpec | None = None
    """Makes the pool a NodePool of Karpenter, which picks among types of any size. `{}` will do."""
    min: Count = 0
    """The fewest nodes that the pool has."""
    max: Positive
    """The most nodes that the pool can have."""
    cpu: Cpu | None = None
    """Allocatable CPU of one node. Required without `instanceType`; overrides it."""
    memory: Bytes | None = None
    """Allocatable memory of one node. Required without `instanceType`; overrides it."""
    gpu: Count | None = None
    """NVIDIA GPUs of one node. Overrides `instanceType`."""
    resources: Resources = Field(default_factory=dict)
    """Further allocatable resources of one node, by their Kubernetes names."""
    architecture: Architecture | None = None
    """The nodes' architecture. Follows from `instanceType`, else amd64."""
    labels: Labels = Field(default_factory=dict)
    """Labels that the nodes carry. On an existing cluster, pods select the pool by them, or by
    its instance type when there are none."""
    taints: list[TaintSpec] | None = None
    """The nodes' taints, which pods that name the pool tolerate. Left out, a GPU pool has
    `nvidia.com/gpu=true:NoSchedule` and other pools have none."""
    time_slicing: TimeSlicingSpec | None = None
    """Lets several pods take turns on each GPU."""
    mig: MigSpec | None = None
    """Cuts each GPU into slices with memory of their own."""
    colocation: ColocationSpec | None = None
    """Runs Volcano's agent on the nodes, so that offline pods use what online pods leave idle."""
    efa: bool = False
    """True gives each node all the EFA interfaces that its type takes."""
    spot: bool = False
    """True buys spot capacity, which EC2 can take back at two minutes' notice."""
    reservation: ReservationId | None = None
    """An on-demand capacity reservation to launch into."""
    capacity_block: ReservationId | None = None
    """A Capacity Block to launch into."""
    zones: list[ZoneId] | None = Field(default=None, min_length=1)
    """The pool's zones. Left out: the cluster's first with accelerators or EFA, else all."""
    placement_group: Text = "auto"
    """An existing placement group's name, or `none`. `auto` creates one for on-demand EFA pools."""
    disk_size: Bytes | None = None
    """The root disk. Left out, 200Gi with accelerators and 100Gi without."""
    local_nvme: bool | None = None
    """Whether images and `emptyDir` volumes live on the instance's own disks. Left out, they do
    where those hold 100 GB or more."""
    version: KubernetesVersion | None = None
    """Holds the nodes at an older Kubernetes version, so that a cluster upgrade leaves them be."""
    release_version: Text | None = None
    """A release of EKS's node image. Left out, the newest when the pool is created or upgraded."""
    node_config: Freeform = Field(default_factory=dict)
    """Merged over the `spec` of nodeadm's NodeConfig."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the inputs of `aws.eks.NodeGroup`."""
    launch_template_patch: Freeform = Field(default_factory=dict)
    """Merged over the inputs of `aws.ec2.LaunchTemplate`."""

    @field_validator("instance_type")
    @classmethod
    def _known_or_described(cls, name: str | None, info: ValidationInfo) -> str | None:
        # A description with errors of its own is missing from `info.data`.
        undescribed = "machine" in info.data and info.data["machine"] is None
        return known_type(name) if name is not None and undescribed else name

    @field_validator("colocation")
    @classmethod
    def _has_an_agent(
        cls, spec: ColocationSpec | None, info: ValidationInfo
    ) -> ColocationSpec | None:
        # A stack with only clusters labels the nodes for one that builds on it.
        stack = info.context
        if spec and stack and stack.at("volcano") is None and stack.at("ray") is not None:
            raise invalid(
                "Colocation needs Volcano's agent, and the stack has no Volcano.",
                "Add rayfleet:volcano.",
            )
        return spec

    @property
    def machines(self) -> list[InstanceType]:
        """Every type that the pool can have. Karpenter's come largest first."""
        if spec := self.karpenter:
            among = spec.candidates(self.named_types, self.architecture)
            return allowed_types(spec.conditions, among)
        return self.named_types

    @property
    def named_types(self) -> list[InstanceType]:
        """The pool's own type, then the alternatives."""
        name = self.instance_type
        if not name:
            return []
        first = self.machine.as_type(name) if self.machine else instance_type(name)
        others = sorted(set(self.alternative_types) - {name})
        return [first, *map(instance_type, others)]

    @property
    def types_text(self) -> str | None:
        if not self.karpenter:
            return self.instance_type
        first, *others = self.machines
        return first.name + (f" or {len(others)} more" if others else "") + " (Karpenter)"

    @property
    def physical_gpus(self) -> int:
        if self.gpu is not None:
            return self.gpu
        with_gpus = [m.accelerator_count for m in self.machines if m.accelerator_resource == GPU]
        return with_gpus[0] if with_gpus else int(self.resources.get(GPU, 0))

    @property
    def mig_slices(self) -> int | None:
        """Of each GPU."""
        if self.mig is None:
            return None
        profiles = mig_profiles(self.machines[0]) if self.machines else {}
        return self.mig.slices or profiles.get(self.mig.profile)

    @property
    def gpu_slices(self) -> int | None:
        """Of each GPU, by either way of sharing it."""
        return self.time_slicing.replicas if self.time_slicing else self.mig_slices

    def problems(self) -> Iterator[Problem]:
        if self.karpenter:
            # The cluster adds `karpenter_pool_problems`.
            yield from islice(self._sharing_problems() if self.machines else (), 1)
            yield from islice(self._hardware_problems(), 1)
            return
        if self.min > self.max:
            yield Problem(
                ("min",), f"min {self.min} is above max {self.max}.", "Lower min or raise max."
            )
        if not self.instance_type:
            yield from self._untyped_problems()
        yield from mixture_problems(self.machines)
        yield from self._sharing_problems()
        yield from self._hardware_problems()
        yield from self._cgroup_problems()

    def _untyped_problems(self) -> Iterator[Problem]:
        if self.cpu is None or self.memory is None or self.machine or self.alternative_types:
            yield Problem(
                ("instanceType",),
                "The size of a node is not known.",
                "Give instanceType, or both cpu and memory.",
            )
        elif not self.labels:
            yield Problem(
                ("labels",),
                "No label distinguishes this pool's nodes from others.",
                "Give a label that only these nodes carry.",
            )

    def _sharing_problems(self) -> Iterator[Problem]:
        if self.time_slicing and self.mig:
            yield Problem(("mig",), "The pool has both mig and timeSlicing.", "Keep one.")
        elif (self.time_slicing or self.mig) and not self.physical_gpus:
            key = "mig" if self.mig else "timeSlicing"
            yield Problem((key,), "The pool has no NVIDIA GPUs to share.", "Remove it.")
        elif self.mig:
            yield from self._mig_problems(self.mig)

    def _mig_problems(self, mig: MigSpec) -> Iterator[Problem]:
        for machine in self.machines:
            profiles, gpu = mig_profiles(machine), f"{machine.name}'s {machine.accelerator_model}"
            if machine.accelerator_model in WITHOUT_MIG:
                yield Problem(("mig",), f"{gpu} has no MIG.", "Use timeSlicing.")
                return
            if profiles and mig.profile not in profiles:
                fix = choices(mig.profile, list(profiles))
                yield Problem(("mig", "profile"), f"{gpu} has no profile {mig.profile}.", fix)
                return
            if profiles and (mig.slices or 0) > profiles[mig.profile]:
                most = f"{gpu} holds {profiles[mig.profile]} slices of {mig.profile}."
                yield Problem(("mig", "slices"), most, "Leave slices out.")
        if not self.mig_slices:
            yield Problem(("mig", "slices"), "The GPU's profiles are not known.", "Give slices.")

    def _cgroup_problems(self) -> Iterator[Problem]:
        kubelet = dict(leaves(self.node_config)).get(("kubelet", "config", "cgroupDriver"))
        if self.colocation and kubelet not in (None, self.colocation.cgroup_driver):
            yield Problem(
                ("colocation", "cgroupDriver"),
                f"nodeConfig gives the kubelet {kubelet}, and the agent would look elsewhere.",
                "Give both the same driver.",
            )

    def _hardware_problems(self) -> Iterator[Problem]:
        for machine in self.machines:
            if self.efa and not machine.efa_interfaces:
                yield Problem(
                    ("efa",),
                    f"{machine.name} has no EFA.",
                    "Remove efa, or use a type that has it, such as g6.8xlarge or p5.48xlarge.",
                )
            if self.local_nvme and not machine.local_nvme_gb:
                yield Problem(
                    ("localNvme",), f"{machine.name} has no local NVMe disk.", "Use diskSize."
                )
