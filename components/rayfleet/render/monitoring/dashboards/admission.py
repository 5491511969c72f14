"""The admission dashboard: what Kueue has admitted against each quota, and what waits."""

from rayfleet.render.monitoring.alerts.kueue import BY_QUEUE
from rayfleet.render.monitoring.dashboards.layout import CLUSTER, Dashboard, Query, graph

_QUEUE = "{{cluster}}/{{cluster_queue}}"
_ACCELERATORS = f'{{{CLUSTER}, resource=~"nvidia.com/.+|aws.amazon.com/neuron.*"}}'


def _accelerators(series: str, verb: str) -> Query:
    """Each replica of Kueue exports the same figures."""
    amounts = f"max by ({BY_QUEUE}, flavor, resource) ({series}{_ACCELERATORS})"
    return Query(f"sum by ({BY_QUEUE}, resource) ({amounts})", f"{_QUEUE} {{{{resource}}}} {verb}")


def _workloads(series: str, verb: str, *parts: str) -> Query:
    counts = f"max by ({', '.join((BY_QUEUE, *parts))}) ({series}{{{CLUSTER}}})"
    return Query(f"sum by ({BY_QUEUE}) ({counts})", f"{_QUEUE} {verb}")


DASHBOARD = Dashboard(
    "rayfleet-admission",
    "rayfleet / Admission",
    (),
    (
        (
            graph(
                "Accelerators",
                "What Kueue has admitted in each queue, and its share. Above that, it borrows.",
                "short",
                _accelerators("kueue_cluster_queue_resource_usage", "admitted"),
                _accelerators("kueue_cluster_queue_nominal_quota", "share"),
            ),
            graph(
                "Workloads",
                "A job or a group of pods counts as one, and so does each autoscaled worker.",
                "short",
                _workloads("kueue_pending_workloads", "waiting", "status"),
                _workloads("kueue_admitted_active_workloads", "admitted"),
            ),
        ),
        (
            graph(
                "Wait until admitted",
                "The 90th percentile of what was admitted in the last hour.",
                "s",
                Query(
                    f"histogram_quantile(0.9, sum by ({BY_QUEUE}, le) "
                    f"(rate(kueue_admission_wait_time_seconds_bucket{{{CLUSTER}}}[1h])))",
                    _QUEUE,
                ),
            ),
            graph(
                "Evictions",
                "In the last hour, for a higher priority or for another queue's share.",
                "short",
                Query(
                    f"sum by ({BY_QUEUE}, reason) "
                    f"(increase(kueue_evicted_workloads_total{{{CLUSTER}}}[1h]))",
                    f"{_QUEUE} {{{{reason}}}}",
                ),
            ),
        ),
    ),
)
