"""The fleet dashboard: Karmada's members and the clusters that remote-write here."""

from rayfleet.render.monitoring.alerts.gpus import BUSY, PORTION
from rayfleet.render.monitoring.dashboards.layout import (
    CLUSTER,
    Dashboard,
    Panel,
    Query,
    graph,
    stack,
    table,
)

_MEMBER = "{{member_cluster}}"


def _of_member(series: str) -> str:
    return f"max by (member_cluster) ({series}{{{CLUSTER}}})"


def _requested(title: str, taken: str, offered: str) -> Panel:
    query = Query(f"{_of_member(taken)} / {_of_member(offered)}", _MEMBER)
    return graph(title, "Of what the member's nodes can allocate.", "percentunit", query)


def _per_minute(counter: str, by: str) -> str:
    return f"60 * sum by ({by}) (rate({counter}{{{CLUSTER}}}[$__rate_interval]))"


_KARMADA_ROWS = (
    (
        graph(
            "Members ready",
            "1 is ready. A pull member reports for itself, so it has no line while it is down.",
            "short",
            Query(_of_member("cluster_ready_state"), _MEMBER),
        ),
        graph(
            "Nodes",
            "All of a member's nodes, and those that are ready.",
            "short",
            Query(_of_member("cluster_node_number"), _MEMBER),
            Query(_of_member("cluster_ready_node_number"), f"{_MEMBER} ready"),
        ),
    ),
    (
        _requested(
            "CPU requested", "cluster_cpu_allocated_number", "cluster_cpu_allocatable_number"
        ),
        _requested(
            "Memory requested", "cluster_memory_allocated_bytes", "cluster_memory_allocatable_bytes"
        ),
    ),
    (
        graph(
            "Placements per minute",
            "Karmada's attempts to choose members for a workload.",
            "short",
            Query(_per_minute("karmada_scheduler_schedule_attempts_total", "result"), "{{result}}"),
        ),
        graph(
            "Objects created per minute",
            "On each member, by result.",
            "short",
            Query(
                _per_minute("create_resource_to_cluster", "member_cluster, result"),
                _MEMBER + " {{result}}",
            ),
        ),
    ),
)
_GPUS = f"{PORTION}{{{CLUSTER}}}"
_CLUSTER_ROWS = (
    (
        graph(
            "GPUs by cluster",
            "Of this cluster and of those that write their series here.",
            "short",
            Query(f"sum by (cluster) ({_GPUS})", "{{cluster}} present"),
            Query(f"sum by (cluster) ({_GPUS} * {BUSY}{{{CLUSTER}}})", "{{cluster}} busy"),
        ),
        stack(
            "Ray clusters by cluster",
            "With those of jobs and services.",
            "short",
            Query(f"count by (cluster) (kuberay_cluster_info{{{CLUSTER}}})", "{{cluster}}"),
        ),
        table(
            "Firing alerts",
            "As this Prometheus sees them.",
            "short",
            Query(
                "count by (cluster, alertname, severity) "
                f'(ALERTS{{{CLUSTER}, alertstate="firing"}})',
                "Firing",
            ),
        ),
    ),
)


def dashboard(*, karmada: bool) -> Dashboard:
    rows = (*_CLUSTER_ROWS, *(_KARMADA_ROWS if karmada else ()))
    return Dashboard("rayfleet-fleet", "rayfleet / Fleet", (), rows)
