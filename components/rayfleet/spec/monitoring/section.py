"""The rayfleet:monitoring section as a whole."""

from collections.abc import Iterator

from pydantic import Field

from rayfleet.conventions.labels import APP_NAME_LABEL
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.monitoring.alerting import AlertsSpec, ReceiverSpec
from rayfleet.spec.monitoring.prometheus import CentralSpec, PrometheusSpec, RemoteWriteSpec
from rayfleet.spec.monitoring.values import BaseUrl
from rayfleet.spec.operator import ChartSpec, OperatorSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.version import RayVersion
from rayfleet.spec.references import ClusterName, StoreName
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.storage import Prefix
from rayfleet.spec.values import Image, Labels, Name
from rayfleet.versions import RCLONE_IMAGE


class PrometheusOperatorSpec(OperatorSpec):
    install: bool = True
    """False where the cluster has its own Prometheus Operator, Prometheus and Grafana. They get
    rayfleet's monitors, rules and dashboards."""
    namespace: Name = "monitoring"
    """Where they run, and where every monitor, rule and dashboard goes."""


class GrafanaSpec(Spec):
    enabled: bool = True
    """False leaves out Grafana, the dashboards, and the Ray dashboard's panels."""
    admin_password: SecretRef | None = None
    """The password of `admin`. A Secret of yours must also have the user's name under the key
    `admin-user`. Left out, one is made once, in the Secret `grafana-admin`."""
    url: BaseUrl | None = None
    """Where browsers reach it. Left out: the cluster's ingress if that serves Grafana, else
    `http://localhost:3000`, for a port-forward."""
    anonymous: bool = False
    """True lets whoever reaches it view every metric without signing in."""
    address: BaseUrl | None = None
    """Your own Grafana, as pods reach it. The Ray dashboard shows no panels without it."""
    ray_versions: list[RayVersion] = Field(default_factory=list)
    """Versions of Ray whose dashboards it gets, besides those of this stack's workloads."""
    ray_image: Image = "rayproject/ray:{version}-py312"
    """The image that Ray's dashboards are taken from. `{version}` stands for Ray's."""


class DcgmExporterSpec(ChartSpec):
    install: bool = True
    """False where the GPU pools have one already, as with NVIDIA's GPU Operator. It is scraped
    all the same, on its port `metrics`."""
    pod_labels: Labels = Field(default={APP_NAME_LABEL: "dcgm-exporter"}, min_length=1)
    """The labels of your own exporter's pods. The GPU Operator's have
    `app: nvidia-dcgm-exporter`."""


class LogsSpec(Spec):
    store: StoreName
    """A bucket or a shared file system of `rayfleet:storage`."""
    prefix: Prefix = "ray-logs"
    """The folder in the store, under which each workload has its own."""
    interval_seconds: int = Field(default=60, ge=1, le=3600)
    """The time between copies. Files above 1Mi are copied less often, and all when a pod ends."""
    image: Image = RCLONE_IMAGE
    """An image with rclone and `sh`."""


class ClusterMonitoringSpec(Spec):
    operator: PrometheusOperatorSpec = Field(default_factory=PrometheusOperatorSpec)
    """kube-prometheus-stack: the Prometheus Operator, Prometheus, Alertmanager and Grafana."""
    prometheus: PrometheusSpec = Field(default_factory=PrometheusSpec)
    """Retention, volume and size."""
    grafana: GrafanaSpec = Field(default_factory=GrafanaSpec)
    """Its password and address, and Ray's dashboards."""
    pool: Name | None = None
    """The node pool that they run on. Left out, any without GPUs."""
    receivers: dict[Name, ReceiverSpec] = Field(default_factory=dict)
    """Who is told of alerts, by name. Each gets all that it matches."""
    alerts: AlertsSpec = Field(default_factory=AlertsSpec)
    """Changes to rayfleet's alerts."""
    remote_write: dict[Name, RemoteWriteSpec] = Field(default_factory=dict)
    """Places outside the stack that get a copy of every series, by name."""
    dcgm_exporter: DcgmExporterSpec = Field(default_factory=DcgmExporterSpec)
    """NVIDIA's exporter, on the GPU pools."""
    monitor_patches: dict[Name, Freeform] = Field(default_factory=dict)
    """By a monitor's name, what is merged over it."""
    logs: LogsSpec | None = None
    """Copies the log files of every Ray pod to a store. Left out, they go with their pod."""
    elsewhere: bool = False
    """True where another stack has this section for the same cluster. This one then installs
    nothing: its Ray workloads only get the metrics view and `logs`."""

    @property
    def installs_prometheus(self) -> bool:
        return self.operator.install and not self.elsewhere

    @property
    def namespace_is_own(self) -> bool:
        return self.installs_prometheus

    @property
    def installs_grafana(self) -> bool:
        return self.installs_prometheus and self.grafana.enabled

    def contradictions(self) -> Iterator[Problem]:
        """Like `problems`, but run after a cluster's override is merged, since that is partial."""
        prometheus, grafana = self.prometheus, self.grafana
        if self.operator.install:
            for key, address in (("prometheus", prometheus.address), ("grafana", grafana.address)):
                if address:
                    message = "rayfleet installs this, so it takes no address."
                    fix = "Remove this, or set operator.install to false."
                    yield Problem((key, "address"), message, fix)
        if self.installs_prometheus:
            return
        usual = PrometheusSpec()
        settings = {
            ("receivers",): self.receivers,
            ("remoteWrite",): self.remote_write,
            ("grafana", "adminPassword"): grafana.admin_password,
            ("grafana", "anonymous"): grafana.anonymous,
            ("prometheus", "retentionDays"): prometheus.retention_days != usual.retention_days,
            ("prometheus", "volume"): prometheus.volume != usual.volume,
            ("prometheus", "cpu"): prometheus.cpu != usual.cpu,
            ("prometheus", "memory"): prometheus.memory != usual.memory,
            ("prometheus", "externalLabels"): prometheus.external_labels,
        }
        for path, stated in settings.items():
            if stated:
                message = "This stack does not install Prometheus, so this would do nothing."
                yield Problem(path, message, "Set it where Prometheus is installed.")


class MonitoringSpec(ClusterMonitoringSpec):
    central: CentralSpec | None = None
    """Gathers every cluster's series in one of them. Left out, each has only its own."""
    overrides: dict[ClusterName, ClusterMonitoringSpec] = Field(default_factory=dict)
    """Keys of this section that differ on one cluster. An empty `receivers` or `remoteWrite`
    there removes those above."""
