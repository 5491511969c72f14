"""Names shared by monitors, alerts, dashboards and other renderers."""

from rayfleet.conventions.labels import APP_NAME_LABEL

RELEASE = "monitoring"
PROMETHEUS_SERVICE, PROMETHEUS_PORT = f"{RELEASE}-prometheus", 9090
ALERTMANAGER_SERVICE, ALERTMANAGER_PORT = f"{RELEASE}-alertmanager", 9093
GRAFANA_SERVICE, GRAFANA_PORT, GRAFANA_POD_PORT = f"{RELEASE}-grafana", 80, 3000
GRAFANA_SECRET = "grafana-admin"
PROMETHEUS_PODS = {APP_NAME_LABEL: "prometheus"}
DCGM_PODS = {APP_NAME_LABEL: "dcgm-exporter"}
GRAFANA_PODS = {APP_NAME_LABEL: "grafana"}

DASHBOARD_LABELS = {"grafana_dashboard": "1"}

CLUSTER_LABEL = "cluster"

RAY_JOB, RAY_AUTOSCALER_JOB, RAY_DASHBOARD_JOB = "ray", "ray-autoscaler", "ray-dashboard"
KUBERAY_JOB = "kuberay-operator"
VOLCANO_SCHEDULER_JOB, VOLCANO_CONTROLLER_JOB = "volcano-scheduler", "volcano-controller"
VOLCANO_AGENT_JOB = "volcano-agent"
KUEUE_JOB = "kueue"
KARMADA_JOBS = ("karmada-controller-manager", "karmada-scheduler", "karmada-webhook")
KARMADA_AGENT_JOB = "karmada-agent"
DCGM_JOB = "dcgm-exporter"
