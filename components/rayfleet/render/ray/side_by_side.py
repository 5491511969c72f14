"""Side-by-side upgrades of a RayCluster: the new cluster starts before the old one stops.

KubeRay does that only for services. Here each revision of the pods is a separately named
RayCluster, and a Service with a fixed name selects the head of the active one.
"""

from rayfleet.conventions.labels import (
    RAY_CLUSTER_LABEL,
    RAY_NODE_TYPE_LABEL,
    SIDE_BY_SIDE,
    UPGRADE_ANNOTATION,
)
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import NO_WAIT, kubernetes_object
from rayfleet.render.patch import merged
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.ray.ports import port_numbers
from rayfleet.spec.ray.cluster import RayClusterSpec, RayWorkloadSpec

_SUFFIX_LENGTH = 5
# Not the GCS port, so that no worker can join a head of another version through it.
_CLIENT_PORTS = ("dashboard", "client", "serve")


def is_side_by_side_cluster(spec: RayWorkloadSpec) -> bool:
    return isinstance(spec, RayClusterSpec) and spec.upgrade == SIDE_BY_SIDE


def head_service_name(name: str, spec: RayWorkloadSpec) -> str:
    """The Service through which clients reach the head.

    A side-by-side cluster cannot use `<name>-head-svc`: KubeRay owns that name while a cluster from
    before the change of strategy still runs.
    """
    return f"{name}-active-svc" if is_side_by_side_cluster(spec) else f"{name}-head-svc"


def named_by_revision(cluster: Data, name: str, revision: str) -> Data:
    metadata = {
        "name": f"{name}-{revision[:_SUFFIX_LENGTH]}",
        "annotations": {UPGRADE_ANNOTATION: SIDE_BY_SIDE},
    }
    named: Data = merged(cluster, {"metadata": metadata})
    return named


def active_service(cluster: Manifest, spec: RayWorkloadSpec, pods: WorkloadPods) -> Manifest:
    selector = {RAY_CLUSTER_LABEL: cluster.name, RAY_NODE_TYPE_LABEL: "head"}
    if spec.network.egress:
        # EKS opens a ClusterIP only to a policy's peer whose labels are all in the selector.
        selector |= pods.selector
    body = kubernetes_object(
        "v1",
        "Service",
        head_service_name(pods.name, spec),
        spec.namespace,
        # It is written only after the cluster has become ready.
        annotations=NO_WAIT,
        spec={
            "type": "ClusterIP",
            "selector": selector,
            "ports": [{"name": port, "port": port_numbers(spec)[port]} for port in _CLIENT_PORTS],
        },
    )
    return Manifest(body, cluster.origin)
