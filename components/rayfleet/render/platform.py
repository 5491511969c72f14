"""Facts about a cluster that its workloads are rendered with: pools, stores, monitoring."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rayfleet.conventions.labels import APP_NAME_LABEL
from rayfleet.render.bundle import NodeShape
from rayfleet.render.monitoring.metrics_view import MetricsView
from rayfleet.spec.monitoring.section import LogsSpec
from rayfleet.spec.ray.network import PeerSpec
from rayfleet.spec.ray.section import KubeRayOperatorSpec
from rayfleet.spec.storage import StoreSpec


def _prometheus() -> PeerSpec:
    return PeerSpec(namespace="monitoring", pod_labels={APP_NAME_LABEL: "prometheus"})


@dataclass(frozen=True)
class Platform:
    pools: Mapping[str, NodeShape] = field(default_factory=dict)
    kuberay: KubeRayOperatorSpec = field(default_factory=KubeRayOperatorSpec)
    prometheus: PeerSpec = field(default_factory=_prometheus)
    stores: Mapping[str, StoreSpec] = field(default_factory=dict)
    region: str | None = None
    """The AWS region, on AWS."""
    team_namespaces: tuple[str, ...] = ()
    """Teams' namespaces, in which every pod with a GPU must be preemptable."""
    metrics_view: MetricsView | None = None
    logs: LogsSpec | None = None
    """The store that Ray's log files are copied to."""
