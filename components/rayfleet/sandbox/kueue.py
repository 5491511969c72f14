"""Kueue as a local process, with the webhooks and the Secret that its chart would create."""

import base64
import json
from pathlib import Path

from rayfleet.render.bundle import Data
from rayfleet.render.patch import merged
from rayfleet.sandbox.cluster import Cluster
from rayfleet.sandbox.control_plane import KUEUE_WEBHOOK_HOST, QPS, Host
from rayfleet.sandbox.folders import write_private
from rayfleet.sandbox.operators import ADMISSION, CRDS
from rayfleet.sandbox.ports import LOOPBACK

PROGRAM = "kueue"
API = "kueue.x-k8s.io/v1beta2"
WORKLOADS = f"/apis/{API}/workloads"

_SERVICE, _NAMESPACE, _ = KUEUE_WEBHOOK_HOST.split(".")
_SECRET = "kueue-webhook-server-cert"
_IN_NAMESPACE = f"/api/v1/namespaces/{_NAMESPACE}"
_CONVERTED = ("clusterqueues", "cohorts", "localqueues", "multikueueclusters", "workloads")
# The kinds that a sandbox has, each under the name that Kueue's configuration gives it.
_INTEGRATIONS = {
    "batch/job": ("batch/v1", "job"),
    "ray.io/rayjob": ("ray.io/v1", "rayjob"),
    "ray.io/raycluster": ("ray.io/v1", "raycluster"),
    "ray.io/rayservice": ("ray.io/v1", "rayservice"),
    "pod": ("/v1", "pod"),
    "deployment": ("apps/v1", "deployment"),
    "statefulset": ("apps/v1", "statefulset"),
}
_DEFAULTS: Data = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "integrations": {"frameworks": list(_INTEGRATIONS)},
    "managedJobsNamespaceSelector": {
        "matchExpressions": [
            {
                "key": "kubernetes.io/metadata.name",
                "operator": "NotIn",
                "values": ["kube-system", _NAMESPACE],
            }
        ]
    },
}


def start(cluster: Cluster, host: Host, configuration: Data) -> None:
    """`configuration` is Kueue's own. The sandbox decides only its addresses and certificates."""
    config = merged(_DEFAULTS | configuration, _local_settings(cluster))
    cluster.api.create("/api/v1/namespaces", {"metadata": {"name": _NAMESPACE}})
    cluster.api.create(f"{_IN_NAMESPACE}/secrets", {"metadata": {"name": _SECRET}})
    leads_here = {"type": "ExternalName", "externalName": LOOPBACK}
    service = {"metadata": {"name": _SERVICE}, "spec": leads_here}
    cluster.api.create(f"{_IN_NAMESPACE}/services", service)
    _register_webhooks(cluster, config)
    file = _folder(cluster) / "config.json"
    write_private(file, json.dumps(config, indent=2))
    flags = {"kubeconfig": cluster.kubeconfig, "config": file, "zap-log-level": 2}
    cluster.run(host, PROGRAM, flags)


def wait_until_ready(cluster: Cluster) -> None:
    name = cluster.qualified(PROGRAM)
    cluster.processes.wait_until(lambda: _mount_certificate(cluster), name)
    probe = {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": "probe"}}
    flavors = f"/apis/{API}/resourceflavors"
    cluster.processes.wait_until(lambda: cluster.api.admits(flavors, probe), name)


def ever_started(cluster: Cluster) -> bool:
    return _folder(cluster).exists()


def _folder(cluster: Cluster) -> Path:
    return cluster.folder / "kueue"


def _local_settings(cluster: Cluster) -> Data:
    webhook = {
        "host": LOOPBACK,
        "port": cluster.port("kueue-webhook"),
        "certDir": str(_folder(cluster)),
    }
    certificates = {"enable": True, "webhookServiceName": _SERVICE, "webhookSecretName": _SECRET}
    return {
        "namespace": _NAMESPACE,
        "webhook": webhook,
        "internalCertManagement": certificates,
        "metrics": {"bindAddress": f"{LOOPBACK}:{cluster.port(PROGRAM)}"},
        "health": {"healthProbeBindAddress": "0"},
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"qps": QPS, "burst": 2 * QPS},
        # That server would listen on every interface.
        "featureGates": {"VisibilityOnDemand": False},
    }


def _mount_certificate(cluster: Cluster) -> bool:
    """Kueue writes its certificate to a Secret, and waits for a kubelet to mount that."""
    files = cluster.api.get(f"{_IN_NAMESPACE}/secrets/{_SECRET}").get("data", {})
    if "tls.crt" not in files:
        return False
    for name in ("tls.key", "tls.crt"):
        write_private(_folder(cluster) / name, base64.b64decode(files[name]).decode())
    return True


def _register_webhooks(cluster: Cluster, config: Data) -> None:
    """Kueue adds its authority's certificate to each."""
    service = {"namespace": _NAMESPACE, "name": _SERVICE, "port": config["webhook"]["port"]}
    jobs = [kind for name, kind in _INTEGRATIONS.items() if name in _frameworks(config)]
    own = [(API, kind) for kind in ("clusterqueue", "resourceflavor", "workload")]
    selector = {"namespaceSelector": config["managedJobsNamespaceSelector"]}
    for action, title in (("mutate", "Mutating"), ("validate", "Validating")):
        kinds = [*own, (API, "cohort")] if action == "validate" else own
        body = {
            "apiVersion": ADMISSION,
            "kind": f"{title}WebhookConfiguration",
            "metadata": {"name": f"kueue-{title.lower()}-webhook-configuration"},
            "webhooks": [
                *(_webhook(action, *kind, service) for kind in kinds),
                *(_webhook(action, *kind, service) | selector for kind in jobs),
            ],
        }
        cluster.api.apply(f"/apis/{ADMISSION}/{title.lower()}webhookconfigurations", body)
    client = {"service": {**service, "path": "/convert"}}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
    for plural in _CONVERTED:
        conversion = {"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}}
        cluster.api.patch(f"{CRDS}/{plural}.kueue.x-k8s.io", conversion)


def _frameworks(config: Data) -> set[str]:
    named = set(config["integrations"]["frameworks"])
    return named | {"pod"} if named & {"deployment", "statefulset"} else named


def _webhook(action: str, api_version: str, kind: str, service: Data) -> Data:
    group, version = api_version.split("/")
    on_update = action == "validate" or group == "apps"
    rule = {
        "apiGroups": [group],
        "apiVersions": [version],
        "resources": [f"{kind}s"],
        "operations": ["CREATE", "UPDATE"] if on_update else ["CREATE"],
    }
    path = f"/{action}-{group.replace('.', '-')}-{version}-{kind}"
    return {
        "name": f"{action[0]}{kind}.kb.io",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {**service, "path": path}},
        "rules": [rule],
        "sideEffects": "None",
    }
