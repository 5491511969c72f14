"""Which instance types one node group can mix."""

from collections.abc import Iterator, Sequence

from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import GPU


def mixture_problems(machines: Sequence[InstanceType]) -> Iterator[Problem]:
    for other in machines[1:]:
        first = machines[0]
        if other.architecture != first.architecture:
            yield Problem(
                ("alternativeTypes",),
                f"{other.name} is {other.architecture} and {first.name} is "
                f"{first.architecture}, but a pool has one image and one architecture.",
                "Give it a pool of its own.",
            )
        elif shape_of(other) != shape_of(first):
            yield Problem(
                ("alternativeTypes",),
                f"{other.name} has {shape_of(other)} and {first.name} has {shape_of(first)}, "
                "but the autoscaler takes all of a pool's nodes to be alike.",
                "Give it a pool of its own, or add `karpenter: {}`, which mixes sizes.",
            )


def shape_of(machine: InstanceType) -> str:
    """The CPUs, memory and GPUs as text. The types of one autoscaled pool must agree in it."""
    kind = "GPUs" if machine.accelerator_resource in (GPU, None) else "Neuron devices"
    return (
        f"{machine.vcpus} vCPUs, {machine.memory_mib / 1024:g} GiB and "
        f"{machine.accelerator_count} {kind}"
    )
