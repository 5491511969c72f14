"""HTTP probes for Ray containers whose image may have no `wget`.

KubeRay's own probes run `wget` in every pod below Ray 2.53, and for the readiness of a service's
workers in any version. Ray's images have it, and `python:*-slim` and CUDA's do not. KubeRay keeps
a probe that is given. These ask the same endpoints as its own, with the same timing.
"""

from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.operators import HTTP_PROBES_SINCE
from rayfleet.conventions.version_numbers import version_of
from rayfleet.render.bundle import Data
from rayfleet.render.pod_specs import containers, map_at, maps_in, ray_cluster_in
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.ray.ports import HEAD_PORTS
from rayfleet.spec.ray.cluster import RayWorkloadSpec

_AGENT_PORT = 52365


def probe_without_wget(body: Data, pods: WorkloadPods) -> None:
    if not isinstance(pods.spec, RayWorkloadSpec):
        return
    cluster = ray_cluster_in(body)
    head = map_at(cluster, "headGroupSpec")
    for group in (head, *maps_in(cluster.get("workerGroupSpecs"))):
        for ray in containers(map_at(group, "template"))[:1]:
            if "/rayproject/" in ImageRef.parse(str(ray.get("image"))).full_name:
                continue
            if pods.kind == "RayService" and group is not head:
                ray.setdefault("readinessProbe", _serve_probe(ray))
            if version_of(pods.spec.version) < HTTP_PROBES_SINCE:
                _add_node_probes(ray, map_at(group, "rayStartParams"), is_head=group is head)


def _serve_probe(ray: Data) -> Data:
    ports = {port.get("name"): port.get("containerPort") for port in maps_in(ray.get("ports"))}
    port = ports.get("serve") or HEAD_PORTS["serve"]
    return _probe("/-/healthz", port, delay=10, timeout=2, failures=1)


def _add_node_probes(ray: Data, params: Data, *, is_head: bool) -> None:
    raylet = "/api/local_raylet_healthz", _port(params, "dashboard-agent-listen-port", _AGENT_PORT)
    gcs = "/api/gcs_healthz", _port(params, "dashboard-port", HEAD_PORTS["dashboard"])
    timeout = 5 if is_head else 2
    # A probe asks one endpoint. A raylet exits without its GCS, so liveness covers both.
    ray.setdefault("livenessProbe", _probe(*raylet, delay=30, timeout=timeout, failures=120))
    ready = gcs if is_head else raylet
    ray.setdefault("readinessProbe", _probe(*ready, delay=10, timeout=timeout, failures=10))


def _port(params: Data, flag: str, default: int) -> int:
    text = str(params.get(flag))
    return int(text) if text.isdecimal() else default


def _probe(path: str, port: int, *, delay: int, timeout: int, failures: int) -> Data:
    return {
        "httpGet": {"path": path, "port": port},
        "initialDelaySeconds": delay,
        "periodSeconds": 5,
        "timeoutSeconds": timeout,
        "failureThreshold": failures,
    }
