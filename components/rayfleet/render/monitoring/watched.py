"""A summary of what runs on a cluster. Monitors, alerts and dashboards are derived from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rayfleet.render.bundle import NodeShape
from rayfleet.render.placement import has_gpus
from rayfleet.spec.ray.section import KubeRayOperatorSpec
from rayfleet.spec.volcano.load import NodeExporterSpec


@dataclass(frozen=True)
class Watched:
    cluster: str
    """The value of the `cluster` label on its series."""
    pools: Mapping[str, NodeShape] = field(default_factory=dict)
    node_prices: Mapping[str, float] = field(default_factory=dict)
    """US dollars for one node and hour, for each pool whose price is known."""
    time_sliced: bool = False
    """Some pool time-slices its GPUs."""
    on_eks: bool = False
    kuberay_namespace: str | None = None
    """None if the cluster has no KubeRay. `volcano_namespace` is None if it has no Volcano."""
    kuberay_pod_labels: Mapping[str, str] = field(
        default_factory=lambda: KubeRayOperatorSpec().pod_labels
    )
    ray_versions: tuple[str, ...] = ()
    volcano_namespace: str | None = None
    node_load: NodeExporterSpec | None = None
    """The scrape that Volcano needs to place pods by the nodes' load."""
    karmada_host: bool = False
    karmada_agent: bool = False
    writers: tuple["Watched", ...] = ()
    """The other clusters whose series are written to this one."""
    kueue_namespace: str | None = None

    @property
    def gpu_pools(self) -> list[NodeShape]:
        return [pool for _, pool in sorted(self.pools.items()) if has_gpus(pool)]

    def with_writers(self) -> tuple["Watched", ...]:
        return (self, *self.writers)
