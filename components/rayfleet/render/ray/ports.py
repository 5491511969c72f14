"""Ray's ports, under the names that KubeRay and the PodMonitor use."""

HEAD_PORTS = {
    "gcs-server": 6379,
    "dashboard": 8265,
    "client": 10001,
    "serve": 8000,
    "metrics": 8080,
    "as-metrics": 44217,
    "dash-metrics": 44227,
}
METRICS_PORTS = ("metrics", "as-metrics", "dash-metrics")
