"""The labels that Karpenter gives an instance type, and the types that requirements allow."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from rayfleet.conventions.labels import ARCHITECTURE_LABEL, INSTANCE_TYPE_LABEL
from rayfleet.spec.instance_types import InstanceType, all_types
from rayfleet.spec.quantity import GPU

TYPE_LABEL_PREFIX = "karpenter.k8s.aws/instance-"
FAMILY_LABEL = TYPE_LABEL_PREFIX + "family"

_DERIVED = (
    "category generation family size cpu memory local-nvme capability-flex gpu-name "
    "gpu-manufacturer gpu-count gpu-memory"
)
TYPE_LABELS = frozenset(
    {INSTANCE_TYPE_LABEL, ARCHITECTURE_LABEL, *(TYPE_LABEL_PREFIX + k for k in _DERIVED.split())}
)
"""Those that the packaged table decides: a type has them as `type_labels` says, or not at all."""

_NAME = re.compile(r"([a-z]+)(?:-\d+tb)?(\d+)")


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def allows(self, value: str | None) -> bool:
        """Whether a label of that value meets it. None is a label that is absent."""
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        try:
            above = int(value or "") - int(self.values[0])
        except (ValueError, IndexError):
            return False
        verdicts = {"Gt": above > 0, "Gte": above >= 0, "Lt": above < 0, "Lte": above <= 0}
        return verdicts.get(self.operator, False)

    def __str__(self) -> str:
        shown = ", ".join(self.values[:6]) + (", ..." if self.values[6:] else "")
        return f"{self.key} {self.operator}" + (f" ({shown})" if shown else "")


def family_of(machine: InstanceType) -> str:
    return machine.name.partition(".")[0]


def has_part_of_a_gpu(machine: InstanceType) -> bool:
    """EC2 reports no GPU for these, so Karpenter launches none of them for a pod that wants one."""
    return family_of(machine) in ("g6f", "gr6f")


@cache
def families() -> list[str]:
    return sorted(set(map(family_of, all_types())))


@cache
def type_labels(machine: InstanceType) -> Mapping[str, str]:
    family, _, size = machine.name.partition(".")
    figures: dict[str, object] = {
        "family": family,
        "size": size,
        "cpu": machine.vcpus,
        "memory": machine.memory_mib,
        "local-nvme": machine.local_nvme_gb,
        "capability-flex": "true" if "-flex" in family else "false",
    }
    if parts := _NAME.match(family):
        figures |= {"category": parts[1], "generation": parts[2]}
    if machine.accelerator_resource == GPU:
        figures |= {
            "gpu-name": machine.accelerator_model,
            "gpu-manufacturer": "nvidia",
            "gpu-count": "0" if has_part_of_a_gpu(machine) else machine.accelerator_count,
            "gpu-memory": machine.accelerator_memory_mib,
        }
    return {
        INSTANCE_TYPE_LABEL: machine.name,
        ARCHITECTURE_LABEL: machine.architecture,
        **{
            TYPE_LABEL_PREFIX + key: str(value).lower().replace(" ", "-")
            for key, value in figures.items()
            if value
        },
    }


def allowed_types(
    requirements: Iterable[Requirement], among: Sequence[InstanceType]
) -> list[InstanceType]:
    """A requirement on a label that the table does not decide excludes no type."""
    allowed = list(among)
    for requirement in requirements:
        if requirement.key in TYPE_LABELS:
            key = requirement.key
            allowed = [one for one in allowed if requirement.allows(type_labels(one).get(key))]
    return allowed


def why_no_type(requirements: Sequence[Requirement], among: Sequence[InstanceType]) -> str:
    """Names the fewest of the requirements that together exclude every type."""
    needed = list(requirements)
    for requirement in requirements:
        rest = [other for other in needed if other is not requirement]
        if not allowed_types(rest, among):
            needed = rest
    return " and ".join(map(str, needed))
