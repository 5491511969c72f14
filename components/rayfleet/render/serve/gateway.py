"""The gateway through which an incremental upgrade moves a service's traffic.

KubeRay makes the Gateway `<name>-gateway` and its route, and no longer one Serve Service. The
class's controller runs proxies for that Gateway, and a Service of ours in front of them is the
lasting address.
"""

from collections.abc import Sequence

from rayfleet.conventions.operators import GATEWAY_API, INCREMENTAL, proxy_labels
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import ChartRelease, Data, Manifest
from rayfleet.render.objects import NO_WAIT, kubernetes_object
from rayfleet.render.patch import merged, patched_object
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.ray.ports import port_numbers
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.versions import ENVOY_GATEWAY_CHART, ENVOY_IMAGE

GATEWAY_CLASS = "rayfleet"

_CONTROLLER = "gateway.envoyproxy.io/gatewayclass-controller"
# Envoy runs without privileges, so Envoy Gateway adds 10000 to a listener's port below 1024.
_ENVOY_PORT = 10080


def envoy_gateway_release(spec: ChartSpec, origin: FieldPath = ()) -> ChartRelease:
    proxies = {
        # The default is a LoadBalancer, which would be a second way in, without TLS.
        "envoyService": {"type": "ClusterIP"},
        "envoyDeployment": {"replicas": 2},
        "envoyPDB": {"minAvailable": 1},
    }
    values = {
        "global": {"images": {"envoyProxy": {"image": ENVOY_IMAGE}}},
        "config": {
            "envoyGateway": {
                "provider": {"kubernetes": {"deploy": {"type": "GatewayNamespace"}}},
                "envoyProxy": {"provider": {"type": "Kubernetes", "kubernetes": proxies}},
            }
        },
        # Its webhook is on the binding of pods, and serves only routing by zone.
        "topologyInjector": {"enabled": False},
    }
    chart, values = ENVOY_GATEWAY_CHART, merged(values, spec.values)
    return ChartRelease("envoy-gateway", "kube-system", chart, spec.chart, values, origin=origin)


def gateway_class(origin: FieldPath = ()) -> Manifest:
    spec = {"controllerName": _CONTROLLER}
    body = kubernetes_object(f"{GATEWAY_API}/v1", "GatewayClass", GATEWAY_CLASS, spec=spec)
    return Manifest(body, origin)


def upgrade_strategy(spec: RayServiceSpec) -> Data:
    if (steps := spec.steps) is None:
        # Under None, KubeRay leaves the running cluster alone, and Pulumi replaces the service.
        return {"type": "None" if spec.upgrade == "recreate" else "NewCluster"}
    options = {
        "gatewayClassName": steps.gateway_class or GATEWAY_CLASS,
        "maxSurgePercent": steps.surge_percent,
        "stepSizePercent": steps.step_percent,
        "intervalSeconds": steps.interval_seconds,
    }
    return {"type": INCREMENTAL, "clusterUpgradeOptions": options}


def serve_service_name(name: str, spec: RayServiceSpec) -> str:
    """Not one name for both: KubeRay keeps `<name>-serve-svc` through a change of strategy."""
    return f"{name}-gateway-svc" if spec.steps else f"{name}-serve-svc"


def proxy_port(spec: RayServiceSpec) -> int:
    return spec.steps.gateway_port if spec.steps and spec.steps.gateway_class else _ENVOY_PORT


def gateway_objects(spec: RayServiceSpec, pods: WorkloadPods) -> Sequence[Manifest]:
    if (steps := spec.steps) is None:
        return []
    origin = (*pods.origin, "incremental")
    port = {"name": "serve", "port": port_numbers(spec)["serve"], "targetPort": proxy_port(spec)}
    service = kubernetes_object(
        "v1",
        "Service",
        serve_service_name(pods.name, spec),
        spec.namespace,
        annotations=None if spec.wait else NO_WAIT,
        spec={"type": "ClusterIP", "selector": proxy_labels(pods.name), "ports": [port]},
    )
    own = [] if steps.gateway_class else [_no_timeout(pods)]
    return [Manifest(body, origin) for body in (*own, patched_object(service, steps.patch, origin))]


def _no_timeout(pods: WorkloadPods) -> Data:
    """KubeRay's route sets no timeout, and Envoy would end each request after 15 s."""
    gateway = {"group": GATEWAY_API, "kind": "Gateway", "name": f"{pods.name}-gateway"}
    return kubernetes_object(
        "gateway.envoyproxy.io/v1alpha1",
        "BackendTrafficPolicy",
        pods.qualified_name,
        pods.spec.namespace,
        spec={"targetRefs": [gateway], "timeout": {"http": {"requestTimeout": "0s"}}},
    )
