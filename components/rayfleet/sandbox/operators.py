"""KubeRay and Volcano as local processes, with the objects that their charts would create."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rayfleet.render.bundle import Data
from rayfleet.sandbox import config_mirror
from rayfleet.sandbox.cluster import Cluster, authority_data
from rayfleet.sandbox.control_plane import QPS, Host, client_flags
from rayfleet.sandbox.plan import ClusterPlan
from rayfleet.sandbox.ports import LOOPBACK, is_listening

PROGRAMS = ("kuberay-operator", "vc-scheduler", "vc-controller-manager", "vc-webhook-manager")

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ADMISSION = "admissionregistration.k8s.io/v1"
_BATCH, SCHEDULING = "batch.volcano.sh/v1alpha1", "scheduling.volcano.sh/v1beta1"
QUEUES = f"/apis/{SCHEDULING}/queues"
# The admissions that Volcano's chart enables by default, and the one that teams need.
WEBHOOKS = {
    "/jobs/mutate": (_BATCH, ["CREATE"]),
    "/jobs/validate": (_BATCH, ["CREATE", "UPDATE"]),
    "/cronjobs/validate": (_BATCH, ["CREATE", "UPDATE"]),
    "/podgroups/mutate": (SCHEDULING, ["CREATE"]),
    "/podgroups/validate": (SCHEDULING, ["CREATE"]),
    "/queues/mutate": (SCHEDULING, ["CREATE"]),
    "/queues/validate": (SCHEDULING, ["CREATE", "UPDATE", "DELETE"]),
    "/hypernodes/validate": ("topology.volcano.sh/v1alpha1", ["CREATE", "UPDATE"]),
}
# Enough to schedule gangs until a stack sets its own.
_FIRST_SCHEDULER_CONFIG = """\
actions: enqueue, allocate, backfill
tiers:
  - plugins: [{name: priority}, {name: gang}]
  - plugins: [{name: predicates}, {name: proportion}, {name: nodeorder}]
"""


def install_crds(cluster: Cluster, *folders: Path) -> None:
    files = [file for folder in folders for file in sorted(folder.glob("*.json"))]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: cluster.api.create(CRDS, file.read_bytes()), files))
    for file in files:
        crd = json.loads(file.read_bytes())["spec"]
        version = next(version["name"] for version in crd["versions"] if version["storage"])
        path = f"/apis/{crd['group']}/{version}/{crd['names']['plural']}?limit=1"
        cluster.wait_for(path, "kube-apiserver")


def start(cluster: Cluster, host: Host, plan: ClusterPlan) -> None:
    _start_webhook(cluster, host)
    _start_config_mirror(cluster)
    _start_kuberay(cluster, host, plan)
    volcano = {**client_flags(cluster.kubeconfig), "leader-elect": "false", "v": 2}
    # The scheduler creates the root and default queues at once, and these pass the webhook.
    _wait_for_port(cluster, "vc-webhook-manager")
    metrics = {
        "enable-metrics": "true",
        "listen-address": f"{LOOPBACK}:{cluster.port('vc-controller-manager')}",
    }
    cluster.run(host, "vc-controller-manager", {**volcano, **metrics})
    cluster.processes.wait_until(
        scheduler_config(cluster).exists, cluster.qualified("config-mirror")
    )
    scheduler = {
        **volcano,
        "scheduler-conf": scheduler_config(cluster),
        "cache-dumper": "false",
        "enable-metrics": "true",
        "listen-address": f"{LOOPBACK}:{cluster.port('vc-scheduler')}",
    }
    # Relative, since a socket's path is limited to about 100 bytes.
    sockets = f"clusters/{cluster.folder.name}/sockets"
    cluster.run(host, "vc-scheduler", scheduler, DEBUG_SOCKET_DIR=sockets)


def wait_until_ready(cluster: Cluster) -> None:
    _wait_for_port(cluster, "kuberay-operator")
    _wait_for_port(cluster, "vc-scheduler")
    cluster.wait_for(f"{QUEUES}/default", "vc-scheduler")


def scheduler_config(cluster: Cluster) -> Path:
    """The file that the scheduler runs on. It reloads at any change in that folder."""
    return cluster.folder / "volcano" / config_mirror.KEY


def ever_started(cluster: Cluster) -> bool:
    return scheduler_config(cluster).parent.exists()


def _wait_for_port(cluster: Cluster, name: str) -> None:
    cluster.processes.wait_until(lambda: is_listening(cluster.port(name)), cluster.qualified(name))


def _start_kuberay(cluster: Cluster, host: Host, plan: ClusterPlan) -> None:
    flags = {
        "kubeconfig": cluster.kubeconfig,
        "enable-leader-election": "false",
        "batch-scheduler": "volcano" if plan.ray_uses_volcano else "",
        "feature-gates": "RayCronJob=true",
        "enable-metrics": "true",
        "metrics-addr": f"{LOOPBACK}:{cluster.port('kuberay-operator')}",
        "health-probe-bind-address": 0,
        "reconcile-concurrency": 4,
        "qps": QPS,
        "burst": 2 * QPS,
        # Outside a pod it cannot resolve the name of a Ray dashboard's Service.
        "use-kubernetes-proxy": str(cluster.has_real_nodes).lower(),
    }
    cluster.run(host, "kuberay-operator", flags)


def _start_webhook(cluster: Cluster, host: Host) -> None:
    port = cluster.port("vc-webhook-manager")
    url = f"https://{LOOPBACK}:{port}"
    for path in WEBHOOKS:
        body = _webhook_configuration(path, url, authority_data(host.credentials))
        cluster.api.apply(f"/apis/{ADMISSION}/{body['kind'].lower()}s", body)
    flags = {
        **client_flags(cluster.kubeconfig),
        "listen-address": LOOPBACK,
        "port": port,
        "webhook-url": url,
        "enabled-admission": ",".join(WEBHOOKS),
        "ca-cert-file": host.credentials.authority,
        "tls-cert-file": host.credentials.certificate,
        "tls-private-key-file": host.credentials.key,
    }
    cluster.run(host, "vc-webhook-manager", flags)


def _webhook_configuration(path: str, url: str, authority: str) -> Data:
    api_version, operations = WEBHOOKS[path]
    group, version = api_version.split("/")
    _, resource, action = path.split("/")
    rule = {"apiGroups": [group], "apiVersions": [version], "resources": [resource]}
    return {
        "apiVersion": ADMISSION,
        "kind": f"{'Mutating' if action == 'mutate' else 'Validating'}WebhookConfiguration",
        "metadata": {"name": f"volcano-admission-service-{resource}-{action}"},
        "webhooks": [
            {
                "name": f"{action}{resource}.volcano.sh",
                "admissionReviewVersions": ["v1"],
                "clientConfig": {"url": url + path, "caBundle": authority},
                "rules": [{**rule, "operations": operations}],
                "sideEffects": "NoneOnDryRun",
            }
        ],
    }


def _start_config_mirror(cluster: Cluster) -> None:
    cluster.api.create("/api/v1/namespaces", {"metadata": {"name": config_mirror.NAMESPACE}})
    cluster.api.create(
        config_mirror.CONFIG_MAPS,
        {
            "metadata": {"name": config_mirror.NAME},
            "data": {config_mirror.KEY: _FIRST_SCHEDULER_CONFIG},
        },
    )
    target = scheduler_config(cluster)
    target.unlink(missing_ok=True)
    cluster.spawn_module("config-mirror", config_mirror.__name__, target)
