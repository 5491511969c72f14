"""The ports that Ray listens on, and those that KubeRay puts in its Services."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.ray.cluster import by_name, cluster_of
from rayfleet.checks.model.ray.ports import (
    PORT_FLAGS,
    generated_ports,
    listening_port,
    service_ports,
)
from rayfleet.checks.model.ray.serve_schema import serve_config_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import shown

_FLAG_OF_PORT = {
    "dashboard": "dashboard-port",
    "client": "ray-client-server-port",
    "metrics": "metrics-export-port",
}
_WORKER_PORTS = (10002, 19999)
_DROPPED = "Listing any port on the head's container drops KubeRay's default ports"


@rule("ray/head-port-missing", *kinds.RAY_KINDS)
def head_port_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A head that lists ports lists all that are needed.

    Any port on the head's container replaces the Service's defaults. Jobs and services need one
    named `dashboard`, a RayService one named `serve`, and a Service that is not headless the GCS's.
    """
    cluster = cluster_of(subject)
    head, at = cluster.head, cluster.head.container["ports"]
    if not at.raw:
        return
    ports = service_ports(head)
    if subject.kind != kinds.RAY_CLUSTER and "dashboard" not in ports:
        yield error(
            at,
            f"{_DROPPED}, and none is named dashboard, so KubeRay cannot reach the cluster.",
            "Add {name: dashboard, containerPort: 8265}.",
        )
    wants_serve = (
        subject.kind == kinds.RAY_SERVICE and not subject.body["spec"]["serveService"]
    ) or cluster.annotation("ray.io/enable-serve-service").raw == "true"
    if wants_serve and not any(name == "serve" or name.startswith("serve-") for name in ports):
        yield error(
            at,
            f"{_DROPPED}, and none is named serve, so no Service is created for Serve's traffic.",
            "Add {name: serve, containerPort: 8000}.",
        )


@rule("ray/gcs-port-unreachable", *kinds.RAY_KINDS)
def gcs_port_unreachable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Workers can reach the GCS's port through the head Service.

    A Service with a cluster IP, which any `headService` or other `serviceType` gives, forwards
    only the ports that it lists. Workers then wait for the GCS for ever.
    """
    cluster = cluster_of(subject)
    head = cluster.head
    if not cluster.workers or not ("headService" in head.keys or "serviceType" in head.keys):
        return
    service = head.spec["headService"]
    headless = (
        service["spec"]["clusterIP"].text() == "None"
        if service
        else head.spec["serviceType"].text() in (None, "", "ClusterIP")
    )
    gcs = listening_port(head, "port")
    if not headless and gcs and gcs not in service_ports(head).values():
        yield error(
            head.container["ports"],
            f"The head Service is not headless and lacks the GCS's port {gcs}, so workers cannot "
            "join.",
            f"List {{name: gcs-server, containerPort: {gcs}}} with the head's other ports.",
        )


@rule("ray/port-mismatch", *kinds.RAY_KINDS)
def port_mismatch(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A named container port is the port that Ray listens on.

    KubeRay builds Services and probes from the container's ports, and Ray listens where
    rayStartParams and serveConfigV2 say. Neither follows the other.
    """
    cluster = cluster_of(subject)
    head = cluster.head
    if not head.container or head.container["command"] or head.container["args"]:
        return
    ports = service_ports(head)
    for name, flag in _FLAG_OF_PORT.items():
        actual = listening_port(head, flag)
        if actual and ports.get(name, actual) != actual:
            fatal = name == "dashboard" and subject.kind != kinds.RAY_CLUSTER
            yield (error if fatal else warning)(
                head.params[flag] or head.container["ports"],
                f"The head Service's port '{name}' is {ports[name]}, and Ray listens on {actual} "
                f"({flag} in rayStartParams).",
                f"Give {flag} and the containerPort named {name} the same number.",
            )
    gcs = listening_port(head, "port")
    for group in cluster.workers:
        port = (group.param("address") or "").rpartition(":")[2]
        if gcs and port.isdigit() and port != str(gcs):
            yield warning(
                group.params["address"],
                f"The address of {group} has the port {port}, and the head's GCS is on {gcs}.",
                "Remove address: KubeRay sets it.",
            )


@rule("ray/serve-port-mismatch", kinds.RAY_SERVICE)
def serve_port_mismatch(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The container port named `serve` is Serve's http_options.port, in every group.

    KubeRay probes that port (8000 if there is none) on each pod, and sends traffic only to pods
    that answer.
    """
    config = serve_config_of(subject)
    at = config.root["http_options"]["port"]
    actual = at.integer() if at else 8000
    for group in cluster_of(subject).groups if config.root and actual else ():
        declared = by_name(group.container["ports"]).get("serve")
        probed = 8000 if declared is None else declared["containerPort"].integer()
        if probed != actual and (group.is_head or not group.container["readinessProbe"]):
            yield error(
                group.container["ports"] if declared is None else declared,
                f"Serve listens on {actual} (http_options.port), and KubeRay probes and routes "
                f"to {probed} on {group}.",
                f"Give the group's container the port {{name: serve, containerPort: {actual}}}.",
            )


@rule("ray/port-collision", *kinds.RAY_KINDS)
def port_collision(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each of Ray's components has its own port, outside the range for workers.

    That range is 10002 to 19999 unless min-worker-port and max-worker-port move it. `ray start`
    exits on a collision.
    """
    for group in cluster_of(subject).groups:
        if not any(flag.endswith("port") for flag in group.flags):
            continue
        low = group.number("min-worker-port", _WORKER_PORTS[0]) or 0
        high = group.number("max-worker-port", _WORKER_PORTS[1]) or 0
        if low > high > 0:
            yield error(
                group.params,
                f"min-worker-port {low} of {group} is above max-worker-port {high}.",
                "Set both.",
            )
        ranged = low > 0 and "worker-port-list" not in group.flags
        users: dict[int, str] = {}
        for flag in PORT_FLAGS:
            port = listening_port(group, flag)
            if not port:
                continue
            at = group.params[flag] or group.params
            if port in users:
                message = f"{users[port]} and {flag} of {group} are both {port}."
                yield error(at, message, "Give each its own port.")
            elif ranged and low <= port <= high:
                yield error(
                    at,
                    f"{flag} {port} of {group} is among Ray's worker ports, {low} to {high}.",
                    "Choose a port outside, or move min-worker-port and max-worker-port.",
                )
            users[port] = flag


@rule("ray/head-service-port-repeated", *kinds.RAY_KINDS)
def head_service_port_repeated(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`headService` repeats no port of the head's container.

    KubeRay appends the container's ports, or its defaults, to the ones listed. The API server
    refuses a Service with a name or number twice, and no pod is created.
    """
    head = cluster_of(subject).head
    if "headService" not in head.keys:
        return
    generated = generated_ports(head)
    for port in head.spec["headService"]["spec"]["ports"]:
        same_number = port["port"].integer() in generated.values() and port["protocol"].raw != "UDP"
        if same_number or port["name"].text() in generated:
            yield error(
                port,
                f"The port {shown(port['name'].raw)} ({port['port'].integer()}) of headService "
                "repeats one that KubeRay appends, so the Service is refused as a duplicate.",
                "Remove it from headService.spec.ports.",
            )
