"""The Kubernetes versions that Volcano and Karmada support, from the tables in their READMEs."""

from dataclasses import dataclass

from rayfleet.conventions.version_numbers import minor_of
from rayfleet.versions import KARMADA_CHART, VOLCANO_CHART

NEWEST_LISTED = 35
"""Neither table has a column for a later minor version of Kubernetes."""
MAX_SKEW = 3
"""The minor versions by which a kubelet or kube-proxy may be behind the API server."""

# For each minor version of the chart, the oldest and newest of Kubernetes.
_TABLES = {
    VOLCANO_CHART.name: {
        10: (21, 30),
        11: (21, 31),
        12: (21, 32),
        13: (23, 33),
        14: (23, 34),
        15: (23, 35),
    },
    # 1.18's own README lists it as master.
    KARMADA_CHART.name: {15: (24, 33), 16: (25, 34), 17: (26, 35), 18: (26, 35)},
}


@dataclass(frozen=True)
class Gap:
    """A chart version that does not support the cluster's version of Kubernetes."""

    is_certain: bool
    """False where upstream's table ends before that Kubernetes, and no listed chart is newer."""
    supported: str
    better: str | None
    """The oldest version of the chart that does support it."""


def support_gap(chart: str, version: str | None, kubernetes: str | None) -> Gap | None:
    """None where it is supported, and where there is no table or the chart is newer than it."""
    table, own, wanted = _TABLES.get(chart), minor_of(version), minor_of(kubernetes)
    if not table or own is None or wanted is None or own > max(table):
        return None
    oldest, newest = table[max(own, min(table))]
    if own < min(table):
        # Its row is gone, and it supports nothing newer than its successor does.
        oldest = 0
    if oldest <= wanted <= newest:
        return None
    fitting = (minor for minor, (low, high) in table.items() if low <= wanted <= high)
    return Gap(
        is_certain=wanted < oldest or newest < NEWEST_LISTED,
        supported=f"1.{oldest} to 1.{newest}" if oldest else f"no later than 1.{newest}",
        better=next((f"1.{minor}" for minor in fitting), None),
    )
