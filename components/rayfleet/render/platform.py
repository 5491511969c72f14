"""Facts about a cluster that its workloads are rendered with: pools, stores, monitoring."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rayfleet.conventions.labels import APP_NAME_LABEL
from rayfleet.render.bundle import NodeShape
from rayfleet.render.kueue.admission import Admission
from rayfleet.render.monitoring.metrics_view import MetricsView
from rayfleet.spec.image_mirror import ImageMirrorSpec
from rayfleet.spec.monitoring.section import LogsSpec
from rayfleet.spec.ray.network import PeerSpec
from rayfleet.spec.ray.section import KubeRayOperatorSpec
from rayfleet.spec.storage import StoreSpec
from rayfleet.versions import LATEST_POD_DEFAULTS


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
    vpc_range: str | None = field(default=None, kw_only=True)
    """Where a load balancer's connections come from, on a cluster that rayfleet creates."""
    team_namespaces: tuple[str, ...] = ()
    """Teams' namespaces, in which every pod with a GPU must be preemptable."""
    metrics_view: MetricsView | None = None
    logs: LogsSpec | None = None
    """The store that Ray's log files are copied to."""
    image_mirror: ImageMirrorSpec | None = None
    restricted_namespaces: tuple[str, ...] = ()
    """Those that enforce Pod Security's `restricted` level."""
    api_service_addresses: tuple[str, ...] = ()
    """The ClusterIP of the Service `kubernetes`, or each one that it may have."""
    has_volcano: bool = field(default=False, kw_only=True)
    """KubeRay hands its pods to Volcano."""
    pod_defaults: int = LATEST_POD_DEFAULTS
    """The edition of the pod defaults, for workloads that name none. Components set it."""
    kueue: Admission | None = None
    """Where Kueue admits the workloads. `admission_of` gives it."""

    @property
    def has_kueue_alone(self) -> bool:
        return self.kueue is not None and not self.kueue.with_volcano
