"""Karmada's control plane as local processes, with the objects that its chart would create."""

from pathlib import Path

from rayfleet.render.bundle import Data
from rayfleet.render.karmada.features import EVICTION_FLAG, GATES, TAINT_POLICY_FLAG
from rayfleet.render.karmada.names import CREDENTIALS_NAMESPACE, SYSTEM_NAMESPACE
from rayfleet.sandbox import control_plane, operators
from rayfleet.sandbox.cluster import Cluster, authority_data
from rayfleet.sandbox.control_plane import Flags, Host, client_flags
from rayfleet.sandbox.ports import LOOPBACK, is_listening

PROGRAMS = (
    "karmada-aggregated-apiserver",
    "karmada-controller-manager",
    "karmada-scheduler",
    "karmada-webhook",
    "karmada-agent",
)
CLUSTERS = "/apis/cluster.karmada.io/v1alpha1/clusters"
NO_LISTENERS: Flags = {"metrics-bind-address": 0, "health-probe-bind-address": 0}
# By default, Karmada takes 30 s to notice that a member is lost.
FAST_HEALTH_CHECKS: Flags = {
    "cluster-status-update-frequency": "3s",
    "cluster-failure-threshold": "5s",
    "cluster-success-threshold": "1s",
}

_AGGREGATED = "karmada-aggregated-apiserver"
_ADMISSION = "admissionregistration.k8s.io/v1"
_POLICIES = ("propagationpolicy", "clusterpropagationpolicy", "overridepolicy")
# The chart's webhooks for the objects that a stack creates, and for those derived from them.
_WEBHOOKS: dict[str, dict[str, tuple[str, ...]]] = {
    "mutate": {
        "policy": _POLICIES,
        "work": ("resourcebinding", "clusterresourcebinding", "work"),
    },
    "validate": {
        "policy": (*_POLICIES, "clusteroverridepolicy", "clustertaintpolicy"),
        "config": ("resourceinterpretercustomization",),
    },
}


def api_server_flags(host: Host) -> Flags:
    """The extra flags with which the API server calls the aggregated API server."""
    credentials = host.credentials
    return {
        "proxy-client-cert-file": credentials.certificate,
        "proxy-client-key-file": credentials.key,
        "requestheader-client-ca-file": credentials.authority,
        "requestheader-username-headers": "X-Remote-User",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        "disable-admission-plugins": "StorageObjectInUseProtection,ServiceAccount",
    }


def start(cluster: Cluster, host: Host, crds: Path) -> None:
    cluster.wait_for("/readyz", "kube-apiserver")
    for name in (SYSTEM_NAMESPACE, CREDENTIALS_NAMESPACE):
        cluster.api.create("/api/v1/namespaces", {"metadata": {"name": name}})
    _start_aggregated_server(cluster, host)
    operators.install_crds(cluster, crds)
    _start_webhook(cluster, host)
    cluster.wait_for(CLUSTERS, _AGGREGATED)
    cluster.processes.wait_until(
        lambda: is_listening(cluster.port("karmada-webhook")), cluster.qualified("karmada-webhook")
    )
    # No workload controller: what is submitted here runs on the members.
    controllers = {"controllers": "namespace,garbagecollector,serviceaccount,serviceaccount-token"}
    flags = control_plane.controller_manager_flags(host, cluster.kubeconfig)
    cluster.run(host, "kube-controller-manager", {**flags, **controllers})
    common = {**client_flags(cluster.kubeconfig), **NO_LISTENERS, "leader-elect": "false", "v": 2}
    gates = ",".join(f"{gate}=true" for gate in GATES)
    manager = {**common, **FAST_HEALTH_CHECKS, "feature-gates": gates, EVICTION_FLAG: "true"}
    manager["metrics-bind-address"] = f"{LOOPBACK}:{cluster.port('karmada-controller-manager')}"
    cluster.run(host, "karmada-controller-manager", manager)
    probe = {"health-probe-bind-address": f"{LOOPBACK}:{cluster.port('karmada-scheduler')}"}
    metrics = {"metrics-bind-address": f"{LOOPBACK}:{cluster.port('karmada-scheduler-metrics')}"}
    cluster.run(host, "karmada-scheduler", {**common, **probe, **metrics})


def _start_aggregated_server(cluster: Cluster, host: Host) -> None:
    port = cluster.port(_AGGREGATED)
    shared = control_plane.api_server_flags(host, cluster.context, port)
    same = ("etcd-", "tls-", "bind-address", "secure-port", "profiling", "feature-gates")
    flags = {flag: value for flag, value in shared.items() if flag.startswith(same)}
    for flag in ("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"):
        flags[flag] = cluster.kubeconfig
    cluster.run(host, _AGGREGATED, flags)
    service = {"type": "ExternalName", "externalName": "localhost"}
    cluster.api.create(
        f"/api/v1/namespaces/{SYSTEM_NAMESPACE}/services",
        {"metadata": {"name": _AGGREGATED}, "spec": service},
    )
    cluster.processes.wait_until(lambda: is_listening(port), cluster.qualified(_AGGREGATED))
    cluster.api.apply(
        "/apis/apiregistration.k8s.io/v1/apiservices",
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": "v1alpha1.cluster.karmada.io"},
            "spec": {
                "group": "cluster.karmada.io",
                "version": "v1alpha1",
                "groupPriorityMinimum": 2000,
                "versionPriority": 10,
                # The sandbox's certificate does not hold the Service's name.
                "insecureSkipTLSVerify": True,
                "service": {"name": _AGGREGATED, "namespace": SYSTEM_NAMESPACE, "port": port},
            },
        },
    )


def _start_webhook(cluster: Cluster, host: Host) -> None:
    port, credentials = cluster.port("karmada-webhook"), host.credentials
    for action, groups in _WEBHOOKS.items():
        kind = f"{'Mutating' if action == 'mutate' else 'Validating'}WebhookConfiguration"
        hooks = [
            _webhook(group, noun, f"https://{LOOPBACK}:{port}/{action}-{noun}", host)
            for group, nouns in groups.items()
            for noun in nouns
        ]
        body = {"apiVersion": _ADMISSION, "kind": kind, "metadata": {"name": "karmada"}}
        cluster.api.apply(f"/apis/{_ADMISSION}/{kind.lower()}s", {**body, "webhooks": hooks})
    flags = {
        **client_flags(cluster.kubeconfig),
        **NO_LISTENERS,
        "bind-address": LOOPBACK,
        "secure-port": port,
        "cert-dir": credentials.folder,
        "tls-cert-file-name": credentials.certificate.name,
        "tls-private-key-file-name": credentials.key.name,
        TAINT_POLICY_FLAG: "true",
    }
    cluster.run(host, "karmada-webhook", flags)


def _webhook(group: str, noun: str, url: str, host: Host) -> Data:
    rule = {
        "apiGroups": [f"{group}.karmada.io"],
        "apiVersions": ["*"],
        "resources": [f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"],
        "operations": ["CREATE"] if noun.endswith("binding") else ["CREATE", "UPDATE"],
    }
    return {
        "name": f"{noun}.karmada.io",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": url, "caBundle": authority_data(host.credentials)},
        "rules": [rule],
        "sideEffects": "None",
    }
