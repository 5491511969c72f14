"""The variables and network peers that the metrics view of Ray's dashboard needs."""

from dataclasses import dataclass

from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.addresses import grafana_address, grafana_url, prometheus_address
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec
from rayfleet.spec.ray.network import PeerSpec

RAY_DASHBOARDS = (
    "data",
    "data_llm",
    "default",
    "serve",
    "serve_deployment",
    "serve_llm",
    "serve_llm_sglang",
    "train",
)
"""Ray's Grafana dashboards, by Ray's names. An older Ray lacks some."""


def dashboard_uid(dashboard: str, version: str) -> str:
    """A uid per Ray version: Ray's own is fixed, but panel numbers differ between versions."""
    return f"ray-{version}-{dashboard}".replace(".", "-").replace("_", "-")


def uid_variables(version: str) -> dict[str, str]:
    return {
        f"RAY_GRAFANA_{name.upper()}_DASHBOARD_UID": dashboard_uid(name, version)
        for name in RAY_DASHBOARDS
    }


@dataclass(frozen=True)
class MetricsView:
    spec: ClusterMonitoringSpec

    def environment(self, version: str) -> dict[str, str]:
        variables = {"RAY_PROMETHEUS_HOST": prometheus_address(self.spec)}
        if not (grafana := grafana_address(self.spec)):
            return variables | {"RAY_GRAFANA_HOST": "DISABLED"}
        return variables | {
            "RAY_GRAFANA_HOST": grafana,
            "RAY_GRAFANA_IFRAME_HOST": grafana_url(self.spec),
            **uid_variables(version),
        }

    @property
    def prometheus(self) -> PeerSpec:
        return PeerSpec(namespace=self.spec.operator.namespace, pod_labels=names.PROMETHEUS_PODS)

    @property
    def peers(self) -> list[tuple[PeerSpec, int]]:
        """The pods that a head calls, each with its port."""
        grafana = PeerSpec(namespace=self.spec.operator.namespace, pod_labels=names.GRAFANA_PODS)
        peers = [(self.prometheus, names.PROMETHEUS_PORT), (grafana, names.GRAFANA_POD_PORT)]
        return peers if grafana_address(self.spec) else peers[:1]
