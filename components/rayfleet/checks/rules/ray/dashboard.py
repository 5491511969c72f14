"""The dashboard, which only the head runs and KubeRay relies on."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")


@rule("ray/dashboard-unreachable", *kinds.RAY_KINDS)
def dashboard_unreachable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The dashboard runs, and listens beyond loopback, wherever KubeRay needs it.

    Jobs are submitted and Serve is configured through it. Before Ray 2.53 the head's probes need
    it too.
    """
    cluster = cluster_of(subject)
    head, managed = cluster.head, subject.kind != kinds.RAY_CLUSTER
    if (head.param("include-dashboard") or "").lower() in ("false", "0", "no", "off"):
        probed = (cluster.version or ()) < (2, 53) and not head.container["livenessProbe"]
        if managed or probed:
            yield (error if managed else warning)(
                head.params["include-dashboard"],
                "include-dashboard is off, and KubeRay "
                + (
                    "drives jobs and services through it."
                    if managed
                    else "probes the head through it."
                ),
                "Remove it.",
            )
    if head.param("dashboard-host") in ("127.0.0.1", "localhost") and not head.pod["containers"][1]:
        yield (error if managed else warning)(
            head.params["dashboard-host"],
            "dashboard-host is loopback, so neither KubeRay nor the head Service reaches the "
            "dashboard.",
            "Remove it, and restrict access with a NetworkPolicy or authOptions.",
        )


@rule("ray/probe-misses-ray", *kinds.RAY_KINDS)
def probe_misses_ray(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A worker's own probe does not ask for what only the head runs.

    Nothing listens on the dashboard's or the GCS's port there, so the pod is never ready or is
    restarted for ever.
    """
    for group in cluster_of(subject).workers:
        for key in filter(mapping(group.container).get, _PROBES):
            probe = group.container[key]
            action = probe["httpGet"] or probe["tcpSocket"]
            own = not action["host"] and not group.pod["containers"][1]
            if own and action["port"].raw in (8265, 6379):
                yield error(
                    action["port"],
                    f"{key} of {group} asks for port {action['port'].raw}, which only the head "
                    "serves.",
                    "Remove the probe: KubeRay adds its own.",
                )
