"""The queue dashboard: each queue's allocation against its share, and its gangs' waits."""

from rayfleet.render.monitoring.alerts.volcano import (
    ALLOCATED,
    DESERVED,
    REQUESTED,
    WAITING_GANG_AGE,
)
from rayfleet.render.monitoring.dashboards.layout import (
    CLUSTER,
    Dashboard,
    Panel,
    Query,
    Variable,
    graph,
    table,
)

_CHOSEN = f'{CLUSTER}, queue=~"$queue"'
_CHOSEN_BY_NAME = f'{{{CLUSTER}, queue_name=~"$queue", queue_name!="root"}}'
_QUEUE, _QUEUE_BY_NAME = "{{cluster}}/{{queue}}", "{{cluster}}/{{queue_name}}"
_WAITING = f"{WAITING_GANG_AGE}{{{_CHOSEN}}}"


def _shares(title: str, resource: str, unit: str, legend: str = _QUEUE) -> Panel:
    figures = {"has": ALLOCATED, "deserves": DESERVED, "asks for": REQUESTED}
    queries = (
        Query(f"{series}{{{_CHOSEN}, {resource}}}", f"{legend} {verb}")
        for verb, series in figures.items()
    )
    return graph(title, "What each queue has, deserves and asks for.", unit, *queries)


DASHBOARD = Dashboard(
    "rayfleet-queues",
    "rayfleet / Queues",
    (Variable("queue", f"{ALLOCATED}{{{CLUSTER}}}"),),
    (
        (
            graph(
                "Share in use",
                "What a queue has over what it deserves, in the resource where that is highest. "
                "Above 100% it borrows.",
                "percentunit",
                Query(
                    f"max by (cluster, queue) ({ALLOCATED}{{{_CHOSEN}}} "
                    f"/ ({DESERVED}{{{_CHOSEN}}} > 0))",
                    _QUEUE,
                ),
            ),
            _shares("Accelerators", 'resource!~"cpu|memory"', "short", _QUEUE + " {{resource}}"),
        ),
        (
            _shares("CPU", 'resource="cpu"', "short"),
            _shares("Memory", 'resource="memory"', "bytes"),
        ),
        (
            graph(
                "Gangs",
                "Waiting for room, and running.",
                "short",
                Query(f"count by (cluster, queue) ({_WAITING})", f"{_QUEUE} waiting"),
                Query(
                    "max by (cluster, queue_name) "
                    f"(volcano_queue_pod_group_running_count{_CHOSEN_BY_NAME})",
                    f"{_QUEUE_BY_NAME} running",
                ),
            ),
            graph(
                "Oldest waiting gang",
                "The time since it was created, which for an evicted gang includes its run.",
                "s",
                Query(f"max by (cluster, queue) ({_WAITING})", _QUEUE),
            ),
            graph(
                "Wait until placed",
                "From a gang's creation to the placing of its latest pod: the median of the gangs "
                "that exist.",
                "ms",
                Query(
                    "quantile by (cluster, queue) "
                    f"(0.5, volcano_e2e_job_scheduling_duration{{{_CHOSEN}}})",
                    _QUEUE,
                ),
            ),
        ),
        (
            table(
                "Waiting gangs",
                "`kubectl describe podgroup` says what each one lacks.",
                "s",
                Query(f"max by (cluster, namespace, queue, gang) ({_WAITING})", "Age"),
            ),
            graph(
                "Scheduling cycle",
                "The 99th percentile of one pass over all gangs.",
                "ms",
                Query(
                    "histogram_quantile(0.99, sum by (cluster, le) (rate("
                    f"volcano_e2e_scheduling_latency_milliseconds_bucket{{{CLUSTER}}}"
                    "[$__rate_interval])))",
                    "{{cluster}}",
                ),
            ),
        ),
    ),
)
