"""The ports of a Ray pod and of the head's Service."""

from rayfleet.checks.model.ray.cluster import Group, by_name
from rayfleet.checks.scope import per_subject

PORT_FLAGS = (
    "port", "object-manager-port", "node-manager-port", "ray-client-server-port", "dashboard-port",
    "dashboard-agent-listen-port", "dashboard-agent-grpc-port", "runtime-env-agent-port",
    "metrics-export-port",
)  # fmt: skip

_DEFAULT_SERVICE_PORTS = {
    "gcs-server": 6379, "dashboard": 8265, "client": 10001, "serve": 8000, "metrics": 8080,
}  # fmt: skip
_HEAD_DEFAULTS = {"port": 6379, "dashboard-port": 8265, "ray-client-server-port": 10001}
_NODE_DEFAULTS = {"metrics-export-port": 8080, "dashboard-agent-listen-port": 52365}


def generated_ports(head: Group) -> dict[str, int]:
    """The ports that KubeRay puts in the head Service, by name."""
    declared = {
        port["name"].text() or f"{number}-port": number
        for port in head.container["ports"]
        if (number := port["containerPort"].integer())
    }
    return {"metrics": 8080, **declared} if declared else dict(_DEFAULT_SERVICE_PORTS)


@per_subject
def service_ports(head: Group) -> dict[str, int]:
    """The head Service's ports, those of `headService` included."""
    extra = by_name(head.spec["headService"]["spec"]["ports"])
    return {**{n: p["port"].integer() or 0 for n, p in extra.items()}, **generated_ports(head)}


def listening_port(group: Group, flag: str) -> int | None:
    defaults = {**_NODE_DEFAULTS, **_HEAD_DEFAULTS} if group.is_head else _NODE_DEFAULTS
    return group.number(flag, defaults.get(flag))
