"""Load-aware scheduling: the scrape of node load, and the descheduler."""

from rayfleet.conventions.labels import (
    APP_NAME_LABEL,
    RAY_CLUSTER_LABEL,
    VOLCANO_JOB_NAME_LABEL,
    WORKLOAD_LABEL,
)
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import REVISION_ANNOTATION, kubernetes_object, present, revision_of
from rayfleet.render.patch import merged, patched_object
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.volcano.load import DeschedulerSpec, LoadAwareSpec, NodeExporterSpec

NODE_SERIES = (
    "node_cpu_seconds_total",
    "node_memory_MemAvailable_bytes",
    "node_memory_MemTotal_bytes",
)
GANG_LABELS = (
    "jobset.sigs.k8s.io/jobset-name",
    RAY_CLUSTER_LABEL,
    WORKLOAD_LABEL,
    "training.kubeflow.org/job-name",
    VOLCANO_JOB_NAME_LABEL,
)
"""The descheduler never evicts a pod with any of these labels."""

_NAME = "volcano-descheduler"
_ORIGIN = ("volcano", "loadAware", "descheduler")
_RBAC = "rbac.authorization.k8s.io"
_READ = ["get", "list", "watch"]


def render_load_aware(spec: LoadAwareSpec, namespace: str) -> list[Manifest]:
    """The objects, in order of creation."""
    manifests = [node_monitor(spec.node_exporter, namespace)] if spec.node_exporter.scrape else []
    if descheduler := spec.descheduler:
        policy = to_yaml(merged(_policy(spec, descheduler, namespace), descheduler.policy_patch))
        bodies = [
            *_access(namespace),
            kubernetes_object("v1", "ConfigMap", _NAME, namespace, data={"policy.yaml": policy}),
            patched_object(_deployment(descheduler, namespace, policy), descheduler.patch, _ORIGIN),
        ]
        manifests += (Manifest(body, _ORIGIN) for body in bodies)
    return manifests


def node_monitor(
    spec: NodeExporterSpec, namespace: str, name: str = "volcano-node-exporter"
) -> Manifest:
    """A second scrape of node-exporter, so dashboards keep their `instance` and `job` labels."""
    endpoint = {
        "port": spec.port,
        # The descheduler takes a rate over 30 s, which needs two samples.
        "interval": "15s",
        "relabelings": [
            {
                "action": "replace",
                "sourceLabels": ["__meta_kubernetes_pod_node_name"],
                "targetLabel": "instance",
            },
            {"action": "replace", "replacement": "volcano-node-load", "targetLabel": "job"},
        ],
        "metricRelabelings": [
            {"action": "keep", "sourceLabels": ["__name__"], "regex": "|".join(NODE_SERIES)}
        ],
    }
    body = kubernetes_object(
        "monitoring.coreos.com/v1",
        "ServiceMonitor",
        name,
        namespace,
        labels=spec.monitor_labels,
        spec={
            "namespaceSelector": {"matchNames": [spec.namespace]},
            "selector": {"matchLabels": dict(sorted(spec.service_labels.items()))},
            "endpoints": [endpoint],
        },
    )
    origin = ("volcano", "loadAware", "nodeExporter")
    return Manifest(patched_object(body, spec.patch, origin), origin)


def _policy(load: LoadAwareSpec, spec: DeschedulerSpec, namespace: str) -> Data:
    no_gang = [{"key": key, "operator": "DoesNotExist"} for key in GANG_LABELS]
    evictor = {
        "ignorePvcPods": True,
        "nodeFit": True,
        "labelSelector": {"matchExpressions": no_gang},
    }
    load_aware = {
        "metrics": {"type": "prometheus", "address": load.prometheus},
        "thresholds": spec.idle.model_dump(),
        "targetThresholds": load.busy.model_dump(),
        "evictableNamespaces": {
            "exclude": sorted({"kube-system", namespace, *spec.exclude_namespaces})
        },
    }
    profile = {
        "name": "load",
        "pluginConfig": [
            {"name": "DefaultEvictor", "args": evictor},
            {"name": "LoadAware", "args": load_aware},
        ],
        "plugins": {"balance": {"enabled": ["LoadAware"]}},
    }
    return {
        "apiVersion": "descheduler/v1alpha2",
        "kind": "DeschedulerPolicy",
        "maxNoOfPodsToEvictPerNode": spec.max_evictions_per_node,
        "profiles": [profile],
    }


def _access(namespace: str) -> list[Data]:
    rules = [
        {"apiGroups": [group], "resources": resources, "verbs": list(verbs)}
        for group, resources, verbs in (
            ("", ["namespaces", "nodes", "pods"], _READ),
            ("scheduling.k8s.io", ["priorityclasses"], _READ),
            ("", ["pods/eviction"], ["create"]),
            ("events.k8s.io", ["events"], ["create", "patch", "update"]),
        )
    ]
    return [
        kubernetes_object("v1", "ServiceAccount", _NAME, namespace),
        kubernetes_object(f"{_RBAC}/v1", "ClusterRole", _NAME, rules=rules),
        kubernetes_object(
            f"{_RBAC}/v1",
            "ClusterRoleBinding",
            _NAME,
            roleRef={"apiGroup": _RBAC, "kind": "ClusterRole", "name": _NAME},
            subjects=[{"kind": "ServiceAccount", "name": _NAME, "namespace": namespace}],
        ),
    ]


def _deployment(spec: DeschedulerSpec, namespace: str, policy: str) -> Data:
    labels = {APP_NAME_LABEL: _NAME}
    container = {
        "name": "descheduler",
        "image": spec.image,
        "command": [
            "/vc-descheduler",
            "--policy-config-file=/policy/policy.yaml",
            f"--descheduling-interval={spec.interval_seconds}s",
            "--v=3",
        ],
        "resources": {
            "requests": {"cpu": "100m", "memory": "256Mi"},
            "limits": {"memory": "1Gi"},
        },
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
        "volumeMounts": [{"name": "policy", "mountPath": "/policy", "readOnly": True}],
    }
    pod = present(
        serviceAccountName=_NAME,
        imagePullSecrets=spec.image_pull_secret and [{"name": spec.image_pull_secret}],
        securityContext={
            "runAsNonRoot": True,
            "runAsUser": 65534,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        containers=[container],
        volumes=[{"name": "policy", "configMap": {"name": _NAME}}],
    )
    # An edit takes effect at once. The kubelet refreshes a mounted ConfigMap only after a while.
    metadata = {"labels": labels, "annotations": {REVISION_ANNOTATION: revision_of(policy)}}
    return kubernetes_object(
        "apps/v1",
        "Deployment",
        _NAME,
        namespace,
        spec={
            "replicas": 1,
            # Two at once would each evict their full number.
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": dict(labels)},
            "template": {"metadata": metadata, "spec": pod},
        },
    )
