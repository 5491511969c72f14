"""The head and Redis addresses in a Ray cluster's settings."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import find_one, namespace_of, script_of
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed

_SERVICE_ADDRESS = re.compile(
    r"(?:rediss?://)?(?P<name>[a-z0-9-]+)(?:\.(?P<namespace>[a-z0-9-]+)(?:\.svc[a-z.]*)?)?"
    r":(?P<port>[0-9]{1,5})"
)


@rule("ray/worker-joins-other-head", *kinds.RAY_KINDS)
def worker_joins_other_head(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A worker group's `address` is not localhost, or the head Service of another cluster.

    KubeRay fills in the right one only where there is none, so a copied one outlives a renaming.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers:
        host = (group.param("address") or "").partition(":")[0]
        service = host.partition(".")[0]
        own = (f"{subject.name}-head-svc", cluster.head.spec["headService"]["metadata"]["name"].raw)
        is_other = service.endswith("-head-svc") and service not in own and "$" not in service
        if is_other or host in ("localhost", "127.0.0.1"):
            yield (warning if is_other or group.pod["hostNetwork"].flag() else error)(
                group.params["address"],
                f"The pods of {group} join {host}, which is not this cluster's head.",
                "Leave address out: KubeRay sets it.",
            )


@rule("ray/head-waits-for-itself", *kinds.RAY_KINDS)
def head_waits_for_itself(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No init container of the head waits for Ray's health check, as a worker's does.

    The GCS starts only after the init containers, so the head stays in Init for ever.
    """
    for container in cluster_of(subject).head.pod["initContainers"]:
        line = script_of(container)
        is_own = f"{subject.name}-head-svc" in line or "RAY_IP" in line or "--address" not in line
        if "ray health-check" in line and is_own and container["restartPolicy"].raw != "Always":
            yield (error if re.search(r"\b(until|while)\b", line) else warning)(
                container,
                "An init container of the head checks the GCS, which starts only after it.",
                "Remove it from the head.",
            )


@rule("ray/redis-port-missing", *kinds.RAY_KINDS, needs_others=True)
def redis_port_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """redisAddress has a port of the Service that it names, where that is in the input.

    A head that cannot reach its Redis exits, and starts again for ever.
    """
    at = cluster_of(subject).spec["gcsFaultToleranceOptions"]["redisAddress"]
    if not (address := _SERVICE_ADDRESS.fullmatch(at.text() or "")):
        return
    namespace = address["namespace"] or namespace_of(subject)
    service = find_one(scope, "Service", address["name"], namespace)
    if service is None:
        return
    spec = service.body["spec"]
    ports = [port["port"].integer() for port in spec["ports"]]
    takes_any_port = spec["externalName"] or spec["clusterIP"].text() == "None"
    if ports and not takes_any_port and int(address["port"]) not in ports:
        message = f"{service} has no port {address['port']}; it has {listed(ports, empty='none')}."
        yield error(at, message, "Use the Service's port.")
