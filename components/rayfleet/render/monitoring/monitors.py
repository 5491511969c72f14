"""PodMonitors and ServiceMonitors for what runs on a cluster."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rayfleet.conventions.labels import (
    APP_NAME_LABEL,
    INSTANCE_TYPE_LABEL,
    QUEUE_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_GROUP_LABEL,
    RAY_NODE_TYPE_LABEL,
    WORKLOAD_LABEL,
)
from rayfleet.render.bundle import Data, Manifest, NodeShape
from rayfleet.render.karmada.names import AGENT_NAMESPACE, SYSTEM_NAMESPACE
from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.render.volcano.colocation import colocated
from rayfleet.render.volcano.load import node_monitor
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec
from rayfleet.spec.problems import Problem, SpecError, choices

API = "monitoring.coreos.com/v1"
MONITOR_NAMES = tuple(
    f"rayfleet-{name}"
    for name in (
        "dcgm",
        "karmada",
        "karmada-agent",
        "kuberay",
        "kueue",
        "ray",
        "volcano",
        "volcano-agent",
    )
)

_RAY_JOBS = {
    "metrics": names.RAY_JOB,
    "as-metrics": names.RAY_AUTOSCALER_JOB,
    "dash-metrics": names.RAY_DASHBOARD_JOB,
}
_RAY_POD_LABELS = {
    RAY_CLUSTER_LABEL: "ray_io_cluster",
    RAY_NODE_TYPE_LABEL: "ray_io_node_type",
    RAY_GROUP_LABEL: "ray_io_group",
    WORKLOAD_LABEL: "workload",
    QUEUE_LABEL: "queue",
}


def render_monitors(spec: ClusterMonitoringSpec, watched: Watched) -> list[Manifest]:
    if unknown := sorted(spec.monitor_patches.keys() - set(MONITOR_NAMES)):
        raise SpecError(
            Problem(
                ("monitoring", "monitorPatches", name),
                f"There is no monitor '{name}'.",
                choices(name, MONITOR_NAMES),
            )
            for name in unknown
        )
    manifests = list(_Monitors(spec, watched).all())
    if watched.node_load:
        name = "rayfleet-node-load"
        manifests.append(node_monitor(watched.node_load, spec.operator.namespace, name))
    return manifests


def set_label(label: str, value: str) -> Data:
    return {"action": "replace", "targetLabel": label, "replacement": value}


def _copy(source: str, label: str) -> Data:
    return {"action": "replace", "sourceLabels": [source], "targetLabel": label}


def _meta(role: str, label: str) -> str:
    return f"__meta_kubernetes_{role}_label_" + re.sub(r"\W", "_", label)


def _any_of(label: str, values: Sequence[str]) -> Data:
    return {"matchExpressions": [{"key": label, "operator": "In", "values": list(values)}]}


def _exactly(labels: Mapping[str, str]) -> Data:
    return {"matchLabels": dict(sorted(labels.items()))}


def _narrowness(pool: NodeShape) -> tuple[int, int]:
    """A sort key. If two pools select a node, the one with the narrower selector labels it."""
    return len(pool.selector.keys() - {INSTANCE_TYPE_LABEL}), len(pool.selector)


def _pool_label(pool: NodeShape) -> Data:
    """A relabeling that sets `pool` by selector: an existing cluster's nodes have no pool label."""
    selector = sorted(pool.selector.items())
    return set_label("pool", pool.pool) | {
        "sourceLabels": [_meta("node", key) for key, _ in selector],
        "regex": ";".join(value.replace(".", r"\.") for _, value in selector),
    }


_NODE = _copy("__meta_kubernetes_pod_node_name", "node")
# Karmada's agent listens there, and its pod declares no port.
_AGENT_ADDRESS = _copy("__meta_kubernetes_pod_ip", "__address__") | {"replacement": "$1:8080"}


@dataclass(frozen=True)
class _Monitors:
    spec: ClusterMonitoringSpec
    watched: Watched

    def all(self) -> Iterator[Manifest]:
        watched = self.watched
        if watched.kuberay_namespace:
            yield self._ray()
            operator = self._endpoint("http", set_label("job", names.KUBERAY_JOB), honor=True)
            selector = _exactly(watched.kuberay_pod_labels)
            yield self._monitor("kuberay", watched.kuberay_namespace, selector, [operator])
        if watched.volcano_namespace:
            # Only the Services name the ports.
            apps = _any_of("app", (names.VOLCANO_CONTROLLER_JOB, names.VOLCANO_SCHEDULER_JOB))
            both = self._endpoint("metrics", _copy(_meta("service", "app"), "job"), honor=True)
            yield self._monitor("volcano", watched.volcano_namespace, apps, [both], pods=False)
        if watched.volcano_namespace and colocated(watched.pools.values()):
            job = set_label("job", names.VOLCANO_AGENT_JOB)
            agents = [self._endpoint("metrics", job, _NODE, honor=True)]
            selector = _exactly({"name": names.VOLCANO_AGENT_JOB})
            yield self._monitor("volcano-agent", watched.volcano_namespace, selector, agents)
        if watched.kueue_namespace:
            yield self._kueue(watched.kueue_namespace)
        by_app = _copy(_meta("pod", "app"), "job")
        if watched.karmada_host:
            apps = _any_of("app", names.KARMADA_JOBS)
            yield self._monitor(
                "karmada", SYSTEM_NAMESPACE, apps, [self._endpoint("metrics", by_app)]
            )
        if watched.karmada_agent:
            agent = _exactly({"app": names.KARMADA_AGENT_JOB})
            endpoint = self._endpoint(None, by_app, _AGENT_ADDRESS)
            yield self._monitor("karmada-agent", AGENT_NAMESPACE, agent, [endpoint])
        if watched.gpu_pools or not self.spec.dcgm_exporter.install:
            yield self._dcgm()

    def _ray(self) -> Manifest:
        """A PodMonitor, since a RayJob or RayService has two Services for one head."""
        labels = [_copy(_meta("pod", key), label) for key, label in _RAY_POD_LABELS.items()]
        endpoints = [
            self._endpoint(port, set_label("job", job), _NODE, *labels)
            for port, job in _RAY_JOBS.items()
        ]
        return self._monitor(
            "ray", None, _any_of(RAY_NODE_TYPE_LABEL, ("head", "worker")), endpoints
        )

    def _kueue(self, namespace: str) -> Manifest:
        """Kueue asks for a token, and serves its metrics under a self-signed certificate."""
        endpoint = self._endpoint("https", set_label("job", names.KUEUE_JOB), honor=True) | {
            "scheme": "https",
            "bearerTokenFile": "/var/run/secrets/kubernetes.io/serviceaccount/token",
            "tlsConfig": {"insecureSkipVerify": True},
        }
        labels = {APP_NAME_LABEL: "kueue", "app.kubernetes.io/component": "metrics-service"}
        return self._monitor("kueue", namespace, _exactly(labels), [endpoint], pods=False)

    def _dcgm(self) -> Manifest:
        exporter = self.spec.dcgm_exporter
        pools = sorted(self.watched.gpu_pools, key=_narrowness)
        endpoint = self._endpoint(
            "metrics",
            set_label("job", names.DCGM_JOB),
            _NODE,
            *(_pool_label(pool) for pool in pools if pool.selector),
            # So that a series has these only while a pod holds the GPU, and they are that pod's.
            {"action": "labeldrop", "regex": "namespace|pod|container"},
            honor=True,
        )
        namespace, selector = None, _exactly(exporter.pod_labels)
        if exporter.install:
            namespace, selector = self.spec.operator.namespace, _exactly(names.DCGM_PODS)
        return self._monitor("dcgm", namespace, selector, [endpoint], attachMetadata={"node": True})

    def _endpoint(self, port: str | None, *relabelings: Data, honor: bool = False) -> Data:
        interval = self.spec.prometheus.scrape_interval_seconds
        steps = [set_label(names.CLUSTER_LABEL, self.watched.cluster), *relabelings]
        return present(
            port=port,
            interval=f"{interval}s",
            scrapeTimeout=f"{min(interval, 10)}s",
            honorLabels=honor or None,
            relabelings=[dict(step) for step in steps],
        )

    def _monitor(
        self,
        name: str,
        namespace: str | None,
        selector: Data,
        endpoints: list[Data],
        *,
        pods: bool = True,
        **more: Data,
    ) -> Manifest:
        """With no `namespace`, the monitor selects in all namespaces."""
        name = f"rayfleet-{name}"
        body = kubernetes_object(
            API,
            "PodMonitor" if pods else "ServiceMonitor",
            name,
            self.spec.operator.namespace,
            labels=self.spec.prometheus.selects,
            spec={
                "namespaceSelector": {"matchNames": [namespace]} if namespace else {"any": True},
                "selector": selector,
                "podMetricsEndpoints" if pods else "endpoints": endpoints,
                **more,
            },
        )
        origin = ("monitoring", "monitorPatches", name)
        patch = self.spec.monitor_patches.get(name, {})
        return Manifest(patched_object(body, patch, origin), origin if patch else origin[:1])
