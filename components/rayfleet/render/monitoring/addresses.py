"""The addresses of Prometheus and Grafana, for pods and for browsers."""

from rayfleet.render.monitoring import names
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec

PORT_FORWARD_URL = f"http://localhost:{names.GRAFANA_POD_PORT}"


def prometheus_address(spec: ClusterMonitoringSpec) -> str:
    service = names.PROMETHEUS_SERVICE if spec.operator.install else "prometheus-operated"
    usual = f"http://{service}.{spec.operator.namespace}.svc:{names.PROMETHEUS_PORT}"
    return spec.prometheus.address or usual


def grafana_address(spec: ClusterMonitoringSpec) -> str | None:
    if not spec.grafana.enabled:
        return None
    own = f"http://{names.GRAFANA_SERVICE}.{spec.operator.namespace}.svc"
    return own if spec.operator.install else spec.grafana.address


def grafana_url(spec: ClusterMonitoringSpec) -> str:
    return spec.grafana.url or PORT_FORWARD_URL
