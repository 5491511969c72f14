"""kube-prometheus-stack, and the Secrets that it reads."""

from urllib.parse import urlsplit

from rayfleet.conventions.labels import (
    CAPACITY_TYPE_LABEL,
    COLOCATION_LABEL,
    INSTANCE_TYPE_LABEL,
    OVERSUBSCRIPTION_LABEL,
    POOL_LABEL,
    QOS_LEVEL,
    QUEUE_LABEL,
    RAY_CLUSTER_LABEL,
    WORKLOAD_LABEL,
)
from rayfleet.render.bundle import ChartRelease, Data, Manifest, Rendered
from rayfleet.render.late import Ref, config_secret
from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.addresses import grafana_url
from rayfleet.render.monitoring.alertmanager import alertmanager_config
from rayfleet.render.monitoring.monitors import set_label
from rayfleet.render.monitoring.pods import pod_placement, resources
from rayfleet.render.monitoring.remote_write import remote_writes
from rayfleet.render.monitoring.secrets import SecretKeys
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.objects import REVISION_ANNOTATION, kubernetes_object, present
from rayfleet.render.patch import merged
from rayfleet.render.pods import KIND_LABEL
from rayfleet.spec.monitoring.prometheus import VolumeSpec
from rayfleet.spec.monitoring.section import GrafanaSpec, MonitoringSpec
from rayfleet.spec.quantity import MI, format_quantity, parse_quantity
from rayfleet.versions import PROMETHEUS_STACK_CHART

GRAFANA = "grafana"
"""The `Ref` source name of Grafana's generated `password` and its Secret's `revision`."""

_ORIGIN = ("monitoring", "operator")
_SELECTED_KINDS = ("serviceMonitor", "podMonitor", "rule", "probe", "scrapeConfig")
_POD_LABELS = (QUEUE_LABEL, RAY_CLUSTER_LABEL, WORKLOAD_LABEL, KIND_LABEL)
_NODE_LABELS = (
    POOL_LABEL,
    INSTANCE_TYPE_LABEL,
    CAPACITY_TYPE_LABEL,
    COLOCATION_LABEL,
    OVERSUBSCRIPTION_LABEL,
)
# The rest is for compaction, which writes a new block before it deletes the old ones.
_VOLUME_PERCENT_KEPT = 80


def render_chart(spec: MonitoringSpec, watched: Watched) -> Rendered:
    """The chart, and the Secrets that must exist before it."""
    namespace = spec.operator.namespace
    receiving, writing = SecretKeys("receivers", namespace), SecretKeys("remote-write", namespace)
    values = {
        "fullnameOverride": names.RELEASE,
        # Managed clusters hide these, and kubeadm binds them to loopback: each would always alert.
        **{
            key: {"enabled": False}
            for key in ("kubeControllerManager", "kubeEtcd", "kubeScheduler")
        },
        "kubeProxy": {"enabled": watched.on_eks},
        "prometheusOperator": {
            # They need a way from the API server to the pod, and only repeat rayfleet's checks.
            "admissionWebhooks": {"enabled": False},
            "tls": {"enabled": False},
            "resources": resources("50m", "128Mi", "512Mi"),
            "prometheusConfigReloader": {"resources": resources("10m", "32Mi", "128Mi")},
            **pod_placement(spec, watched),
        },
        "prometheus": {"prometheusSpec": _prometheus(spec, watched, writing)},
        "alertmanager": _alertmanager(spec, watched, receiving),
        "grafana": _grafana(spec, watched) if spec.grafana.enabled else {"enabled": False},
        "kube-state-metrics": {
            "metricLabelsAllowlist": [
                f"pods=[{','.join(_POD_LABELS)}]",
                f"nodes=[{','.join(_node_labels(watched))}]",
            ],
            "metricAnnotationsAllowList": [f"pods=[{QOS_LEVEL}]"],
            "resources": resources("50m", "128Mi", "1Gi"),
            **pod_placement(spec, watched),
        },
        "prometheus-node-exporter": {
            "tolerations": [{"operator": "Exists"}],
            # Or it would find no room on a node that was full before it came.
            "priorityClassName": "system-node-critical",
            "resources": resources("20m", "32Mi", "256Mi"),
        },
    }
    values = merged(values, spec.operator.values)
    release = ChartRelease(
        name=names.RELEASE,
        namespace=namespace,
        chart=PROMETHEUS_STACK_CHART,
        source=spec.operator.chart,
        values=values,
        keep_crds=not spec.operator.delete_crds,
        origin=_ORIGIN,
    )
    secrets = [*_grafana_secret(spec), *receiving.manifests(), *writing.manifests()]
    return Rendered(tuple(secrets), (release,))


def _node_labels(watched: Watched) -> list[str]:
    return sorted(
        {*_NODE_LABELS, *(key for pool in watched.pools.values() for key in pool.selector)}
    )


def _claim(volume: VolumeSpec, size: str) -> Data | None:
    claim = present(
        storageClassName=volume.storage_class,
        accessModes=["ReadWriteOnce"],
        resources={"requests": {"storage": size}},
    )
    return {"volumeClaimTemplate": {"spec": claim}} if volume.enabled else None


def _prometheus(spec: MonitoringSpec, watched: Watched, keys: SecretKeys) -> Data:
    own, cluster = spec.prometheus, {names.CLUSTER_LABEL: watched.cluster}
    kept = int(parse_quantity(own.volume.size) * _VOLUME_PERCENT_KEPT / 100 / MI)
    limit = format_quantity("memory", 2 * parse_quantity(own.memory))
    # External labels reach only what leaves Prometheus. This puts it on every target too.
    labelled = [set_label(names.CLUSTER_LABEL, watched.cluster)]
    is_central = spec.central is not None and spec.central.cluster == watched.cluster
    return present(
        **{f"{kind}SelectorNilUsesHelmValues": False for kind in _SELECTED_KINDS},
        retention=f"{own.retention_days}d",
        retentionSize=f"{kept}MiB",
        storageSpec=_claim(own.volume, own.volume.size),
        resources=resources(own.cpu, own.memory, limit),
        externalLabels=dict(sorted((own.external_labels | cluster).items())),
        scrapeClasses=[{"name": "cluster", "default": True, "relabelings": labelled}],
        remoteWrite=remote_writes(spec, watched.cluster, keys),
        enableRemoteWriteReceiver=is_central or None,
        # A writer that was cut off sends what it has kept, which is two hours.
        tsdb={"outOfOrderTimeWindow": "2h"} if is_central else None,
        **pod_placement(spec, watched),
    )


def _alertmanager(spec: MonitoringSpec, watched: Watched, keys: SecretKeys) -> Data:
    config = alertmanager_config(spec, watched, keys)
    pod = present(
        secrets=sorted(keys.mounted),
        storage=_claim(spec.prometheus.volume, "1Gi"),
        resources=resources("20m", "64Mi", "256Mi"),
        **pod_placement(spec, watched),
    )
    return {"config": config, "alertmanagerSpec": pod}


def makes_password(spec: MonitoringSpec) -> bool:
    return spec.installs_grafana and spec.grafana.admin_password is None


def _grafana_secret(spec: MonitoringSpec) -> list[Manifest]:
    given = spec.grafana.admin_password
    if not spec.grafana.enabled or (given and given.secret):
        return []
    from_config = given and given.from_config
    password = config_secret(from_config) if from_config else Ref(GRAFANA, "password", secret=True)
    entries = {"admin-user": "admin", "admin-password": password}
    namespace = spec.operator.namespace
    body = kubernetes_object("v1", "Secret", names.GRAFANA_SECRET, namespace, stringData=entries)
    return [Manifest(body, ("monitoring", "grafana"))]


def _grafana(spec: MonitoringSpec, watched: Watched) -> Data:
    given = spec.grafana.admin_password
    admin = {"existingSecret": names.GRAFANA_SECRET}
    restart = {REVISION_ANNOTATION: Ref(GRAFANA, "revision")}
    if given and given.secret:
        admin, restart = present(existingSecret=given.secret, passwordKey=given.key), {}
    sidecar = {
        "resources": resources("10m", "96Mi", "256Mi"),
        "dashboards": {
            "searchNamespace": spec.operator.namespace,
            "multicluster": {"global": {"enabled": bool(watched.writers)}},
        },
    }
    return present(
        admin=admin,
        # It reads the password only at start.
        podAnnotations=restart,
        # To look for dashboards everywhere, the chart lets it read every Secret of the cluster.
        rbac={"namespaced": True},
        sidecar=sidecar,
        resources=resources("100m", "256Mi", "1Gi"),
        **{"grafana.ini": _grafana_settings(spec.grafana, grafana_url(spec))},
        **pod_placement(spec, watched),
    )


def _grafana_settings(spec: GrafanaSpec, url: str) -> Data:
    return {
        "server": {"root_url": url + "/", "serve_from_sub_path": bool(urlsplit(url).path)},
        "security": {"allow_embedding": True},
        "auth.anonymous": {"enabled": spec.anonymous, "org_role": "Viewer"},
        "analytics": {"reporting_enabled": False, "check_for_updates": False},
    }
