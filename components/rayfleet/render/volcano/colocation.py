"""Node shapes of colocated pools: their labels, and the batch resources that they offer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from rayfleet.conventions.labels import COLOCATION_LABEL, EVICTING_TAINT_KEY, OVERSUBSCRIPTION_LABEL
from rayfleet.render.bundle import NodeShape, Taint
from rayfleet.spec.volcano.colocation import ColocationSpec

EVICTING_TAINT = Taint(EVICTING_TAINT_KEY, "", "NoSchedule")
BATCH_RESOURCES = {"cpu": "kubernetes.io/batch-cpu", "memory": "kubernetes.io/batch-memory"}

# The agent offers this much of what is unused, and the chart has no value for it.
_OFFERED_SHARE = Fraction(60, 100)


@dataclass(frozen=True)
class ColocatedShape(NodeShape):
    colocation: ColocationSpec = field(default_factory=ColocationSpec)


def colocated(pools: Iterable[NodeShape]) -> list[ColocatedShape]:
    return sorted((p for p in pools if isinstance(p, ColocatedShape)), key=lambda p: p.pool)


def colocation_labels(spec: ColocationSpec | None) -> dict[str, str]:
    if spec is None:
        return {}
    oversold = {OVERSUBSCRIPTION_LABEL: "true"} if spec.oversubscription else {}
    return {COLOCATION_LABEL: "true"} | oversold


def in_batch_units(resource: str, amount: Fraction) -> Fraction:
    """Converts to batch units: batch-cpu is a whole number of millicores."""
    return amount * 1000 if resource == "cpu" else amount


def offered_when_idle(
    spec: ColocationSpec, allocatable: Mapping[str, Fraction]
) -> dict[str, Fraction]:
    return {
        BATCH_RESOURCES[name]: Fraction(
            int(in_batch_units(name, allocatable[name]) * _OFFERED_SHARE)
        )
        for name in spec.oversubscription
        if name in allocatable
    }
