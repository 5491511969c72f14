"""GPU sharing: time-slicing and MIG."""

from typing import Annotated

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.values import matching


def _profiles(*names: str) -> dict[str, int]:
    return dict(zip(names, (7, 4, 3, 2, 1, 1), strict=True))


_80_GB = _profiles("1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb")
_MIG_SLICES = {
    ("A100", 40): _profiles("1g.5gb", "1g.10gb", "2g.10gb", "3g.20gb", "4g.20gb", "7g.40gb"),
    ("A100", 80): _80_GB,
    ("H100", 80): _80_GB,
    ("H200", 141): _profiles("1g.18gb", "1g.35gb", "2g.35gb", "3g.71gb", "4g.71gb", "7g.141gb"),
    ("B200", 179): _profiles("1g.23gb", "1g.45gb", "2g.45gb", "3g.90gb", "4g.90gb", "7g.180gb"),
    ("B300", 268): _profiles("1g.34gb", "1g.67gb", "2g.67gb", "3g.135gb", "4g.135gb", "7g.269gb"),
    ("RTX PRO Server 6000", 96): {"1g.24gb": 4, "2g.48gb": 2, "4g.96gb": 1},
}
WITHOUT_MIG = frozenset({"T4", "T4g", "A10G", "L4", "L40S", "V100"})


def mig_profiles(machine: InstanceType) -> dict[str, int]:
    """Slices of one GPU, by profile. Empty where the model has none, or is not known."""
    memory_gib = (machine.accelerator_memory_mib or 0) // 1024
    return _MIG_SLICES.get((machine.accelerator_model or "", memory_gib), {})


class TimeSlicingSpec(Spec):
    replicas: int = Field(ge=2, le=1000)
    """The pods that take turns on each GPU. They share its memory and its faults."""
    rename: bool = True
    """Slices are offered as `nvidia.com/gpu.shared`, so that no pod gets one where it asked for a
    whole GPU. False offers them as `nvidia.com/gpu`."""


class MigSpec(Spec):
    profile: Annotated[str, matching(r"\dg\.\d{1,3}gb", "MIG profile", "Write it like 1g.10gb.")]
    """The profile that every GPU is cut into. Slices are offered as `nvidia.com/mig-<profile>`."""
    slices: int | None = Field(default=None, ge=1, le=7)
    """Slices of each GPU. Left out, as many as the GPU's model holds."""
