"""Prometheus's remote write targets, and the load balancer of the central Prometheus."""

from collections.abc import Collection

from rayfleet.conventions.labels import AWS_LOAD_BALANCER_PREFIX
from rayfleet.render.aws.iam import Identity, allow
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.late import Concat, Ref
from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.secrets import SecretKeys
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.patch import merged
from rayfleet.spec.monitoring.prometheus import CentralSpec, RemoteWriteSpec
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec, MonitoringSpec

CENTRAL = "central"
"""The `Ref` source name of the central Prometheus's address."""
CENTRAL_SERVICE = "prometheus-central"

_WRITE_PATH = "/api/v1/write"
_OF_PROMETHEUS = "operator.prometheus.io/name"
_PRIVATE_NLB = {
    f"{AWS_LOAD_BALANCER_PREFIX}type": "external",
    f"{AWS_LOAD_BALANCER_PREFIX}nlb-target-type": "ip",
    f"{AWS_LOAD_BALANCER_PREFIX}scheme": "internal",
    f"{AWS_LOAD_BALANCER_PREFIX}attributes": "load_balancing.cross_zone.enabled=true",
}


def remote_writes(spec: MonitoringSpec, cluster: str, keys: SecretKeys) -> list[Data]:
    entries = [_entry(name, place, keys) for name, place in sorted(spec.remote_write.items())]
    if spec.central and spec.central.cluster != cluster:
        address = spec.central.address
        url = address + _WRITE_PATH if address else Concat((Ref(CENTRAL, "address"), _WRITE_PATH))
        # Its rules derive these again, and sums would count both.
        derived = {"action": "drop", "sourceLabels": ["__name__"], "regex": ".+:.+|ALERTS.*"}
        entries.append({"name": "rayfleet.central", "url": url, "writeRelabelConfigs": [derived]})
    return entries


def _entry(name: str, spec: RemoteWriteSpec, keys: SecretKeys) -> Data:
    entry: Data = {"name": name, "url": spec.url}
    if spec.workspace_arn:
        region, workspace = spec.workspace_arn.split(":")[3], spec.workspace_arn.split("/")[1]
        host = f"https://aps-workspaces.{region}.amazonaws.com"
        entry["url"] = f"{host}/workspaces/{workspace}/api/v1/remote_write"
        entry["sigv4"] = {"region": region}
    if auth := spec.basic_auth:
        entry["basicAuth"] = {
            "username": keys.selector(auth.username),
            "password": keys.selector(auth.password),
        }
    if spec.bearer_token:
        entry["authorization"] = {"credentials": keys.selector(spec.bearer_token)}
    patched: Data = merged(entry, spec.patch)
    return patched


def prometheus_identities(spec: ClusterMonitoringSpec | None) -> list[Identity]:
    """The AWS role of Prometheus, if it needs one."""
    places = spec.remote_write.values() if spec else ()
    workspaces = sorted({place.workspace_arn for place in places if place.workspace_arn})
    if spec is None or not workspaces:
        return []
    statements = [allow(["aps:RemoteWrite"], workspaces)]
    origin = ("monitoring", "remoteWrite")
    return [Identity(spec.operator.namespace, names.PROMETHEUS_SERVICE, statements, origin)]


def central_load_balancer(
    central: CentralSpec, namespace: str, *, on_eks: bool, private_from: Collection[str]
) -> Manifest:
    body = kubernetes_object(
        "v1",
        "Service",
        CENTRAL_SERVICE,
        namespace,
        annotations=(_PRIVATE_NLB if on_eks else {}) | central.annotations,
        spec={
            "type": "LoadBalancer",
            "selector": names.PROMETHEUS_PODS | {_OF_PROMETHEUS: names.PROMETHEUS_SERVICE},
            "ports": [{"name": "http-web", "protocol": "TCP", "port": names.PROMETHEUS_PORT}],
            "loadBalancerSourceRanges": sorted({*central.private_from, *private_from}),
        },
    )
    return Manifest(body, ("monitoring", "central"))
