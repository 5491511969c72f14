"""Ray's ports, under the names that KubeRay and the PodMonitor use."""

from rayfleet.spec.containers import port_number
from rayfleet.spec.ray.cluster import RayWorkloadSpec

HEAD_PORTS = {
    "gcs-server": 6379,
    "dashboard": 8265,
    "client": 10001,
    "serve": 8000,
    "metrics": 8080,
    "as-metrics": 44217,
    "dash-metrics": 44227,
}
METRICS_PORTS = ("metrics", "as-metrics", "dash-metrics")


def head_ports(spec: RayWorkloadSpec) -> dict[str, int | str]:
    """Ray's, and the head's own. One with the number of Ray's gives that port another name."""
    own = dict(sorted(spec.head.ports.items()))
    taken = set(map(port_number, own.values()))
    return {**{name: port for name, port in HEAD_PORTS.items() if port not in taken}, **own}


def port_numbers(spec: RayWorkloadSpec) -> dict[str, int]:
    """By Ray's names. Only `serve` can differ from the usual."""
    return HEAD_PORTS | {"serve": port_number(spec.head.ports.get("serve", HEAD_PORTS["serve"]))}
