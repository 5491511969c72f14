"""A workload's scheduling options: QoS class, network topology and admission."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel

from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem, invalid
from rayfleet.spec.values import Positive

Ratio = Annotated[int, Field(ge=0, le=100)]


class MemoryQosSpec(Spec):
    high_ratio: Annotated[int, Field(ge=1, le=100)] = 100
    """Percent of the memory limit above which the kernel slows the pod and reclaims from it."""
    low_ratio: Ratio = 0
    """Percent of the request that is reclaimed only when nothing else can be."""
    min_ratio: Ratio = 0
    """Percent of the request that is never reclaimed."""


class QosSpec(Spec):
    mode: Literal["online", "offline"]
    """`offline` runs on what online pods leave unused, and is evicted when they need it."""
    level: Literal["LS", "HLS", "LC"] = "LS"
    """Of an online workload: latency-sensitive, highly so, or latency-critical."""
    cpu_burst: bool = False
    """Lets an online workload exceed its CPU limit briefly, on a pool with `cpuBurst`."""
    memory: MemoryQosSpec | None = None
    """Throttles or protects its memory, on a pool with `memoryQosV2`."""

    def problems(self) -> Iterator[Problem]:
        for key in sorted(self.model_fields_set & {"level", "cpu_burst"}):
            if self.mode == "offline":
                yield Problem(
                    (to_camel(key),), "This applies only to online workloads.", "Remove it."
                )


class TopologyLimitSpec(Spec):
    mode: Literal["hard", "soft"] = "hard"
    """`hard` waits until the gang fits in one HyperNode. `soft` takes the closest nodes it can."""
    highest_tier: Positive | None = None
    """With `hard`, the highest tier of HyperNode that may hold the gang. 1 is the closest."""

    def problems(self) -> Iterator[Problem]:
        if self.mode == "hard" and self.highest_tier is None:
            message = "Volcano ignores a hard limit that names no tier."
            yield Problem(("highestTier",), message, "Add it, or use mode: soft.")
        if self.mode == "soft" and self.highest_tier is not None:
            message = "Volcano ignores the tier of a soft limit."
            yield Problem(("highestTier",), message, "Remove it, or use mode: hard.")


def _mode_alone(value: Any) -> Any:
    return {"mode": value} if isinstance(value, str) else value


_QOS = BeforeValidator(_mode_alone, Literal["online", "offline"] | QosSpec | None)
_TOPOLOGY = BeforeValidator(_mode_alone, Literal["soft"] | TopologyLimitSpec | None)


class QosOptionSpec(Spec):
    qos: Annotated[QosSpec | None, _QOS] = None
    """Its standing on colocated pools: `online`, `offline`, or a map with that as `mode`."""

    @property
    def is_offline(self) -> bool:
        return self.qos is not None and self.qos.mode == "offline"

    @field_validator("qos", "topology", check_fields=False)
    @classmethod
    def _served_by_volcano(cls, value: Any, info: ValidationInfo) -> Any:
        needed = ("volcano", "topology") if info.field_name == "topology" else ("volcano",)
        if value is not None and info.context and info.context.at(*needed) is None:
            section = f"rayfleet:{'.'.join(needed)}"
            raise invalid(f"Without {section}, nothing would act on this.", f"Add {section}.")
        return value


class SchedulingSpec(QosOptionSpec):
    topology: Annotated[TopologyLimitSpec | None, _TOPOLOGY] = None
    """How close its pods must be on the network: `soft`, or a map."""
    kueue: bool = True
    """False keeps it out of the stack's Kueue, and so as it ran before Kueue was added."""
