"""The GPU dashboard: use and idle cost, by pool and by queue."""

from rayfleet.render.monitoring.alerts.gpus import BUSY, COST, IDLE_COST, PORTION
from rayfleet.render.monitoring.alerts.rules import SAMPLES_PER_HOUR
from rayfleet.render.monitoring.dashboards.layout import (
    CLUSTER,
    Dashboard,
    Query,
    Variable,
    figure,
    graph,
    stack,
    table,
)

_ALL = f'{{{CLUSTER}, pool=~"$pool"}}'
_HELD = f'{{{CLUSTER}, pool=~"$pool", pod!=""}}'
_POOL = "{{cluster}}/{{pool}}"
_PRICED = "Only pools with a known price count."


def _by_queue(expr: str) -> str:
    """GPUs that no pod holds, and those held outside any queue, get a name too."""
    named = f'label_replace({expr}, "queue", "(not held)", "pod", "")'
    return f'sum by (queue) (label_replace({named}, "queue", "(no queue)", "queue", ""))'


def _spent(series: str) -> str:
    return f"sum_over_time({series}[$__range]) / {SAMPLES_PER_HOUR}"


def _busy_gpus(chosen: str) -> str:
    return f"{PORTION}{chosen} * {BUSY}{chosen}"


def _of_device(series: str) -> str:
    return f"max by (cluster, pool, node, gpu, GPU_I_ID) ({series}{_ALL})"


_USED, _FREE = _of_device("DCGM_FI_DEV_FB_USED"), _of_device("DCGM_FI_DEV_FB_FREE")

DASHBOARD = Dashboard(
    "rayfleet-gpus",
    "rayfleet / GPUs",
    (Variable("pool", f"{PORTION}{{{CLUSTER}}}"),),
    (
        (
            figure("GPUs", "Physical GPUs on running nodes.", "short", f"sum({PORTION}{_ALL})"),
            figure("Held", "GPUs that a pod holds.", "short", f"sum({PORTION}{_HELD})"),
            figure(
                "Busy",
                "The mean over all GPUs, held or not.",
                "percentunit",
                f"sum({_busy_gpus(_ALL)}) / sum({PORTION}{_ALL})",
            ),
            figure("Cost per hour", _PRICED, "currencyUSD", f"sum({COST}{_ALL})"),
            figure("Idle cost per hour", _PRICED, "currencyUSD", f"sum({IDLE_COST}{_ALL})"),
            figure(
                "Idle cost in this range",
                _PRICED,
                "currencyUSD",
                f"sum({_spent(IDLE_COST + _ALL)})",
            ),
        ),
        (
            graph(
                "GPUs by pool",
                "Present, held by a pod, and busy. Two GPUs that are half busy count as one.",
                "short",
                Query(f"sum by (cluster, pool) ({PORTION}{_ALL})", f"{_POOL} present"),
                Query(f"sum by (cluster, pool) ({PORTION}{_HELD})", f"{_POOL} held"),
                Query(f"sum by (cluster, pool) ({_busy_gpus(_ALL)})", f"{_POOL} busy"),
            ),
            graph(
                "GPUs by queue",
                "Held by the queue's pods, and busy.",
                "short",
                Query(_by_queue(PORTION + _HELD), "{{queue}} held"),
                Query(_by_queue(_busy_gpus(_HELD)), "{{queue}} busy"),
            ),
        ),
        (
            stack(
                "Idle cost per hour by pool",
                f"Each GPU's part of its node's price, times how idle it is. {_PRICED}",
                "currencyUSD",
                Query(f"sum by (cluster, pool) ({IDLE_COST}{_ALL})", _POOL),
            ),
            stack(
                "Idle cost per hour by queue",
                f"The same cost, by the queue of the pod that holds the GPU. {_PRICED}",
                "currencyUSD",
                Query(_by_queue(IDLE_COST + _ALL), "{{queue}}"),
            ),
        ),
        (
            table(
                "Idle cost in this range by workload",
                f"Who held GPUs without using them. {_PRICED}",
                "currencyUSD",
                Query(
                    "topk(20, sum by (cluster, namespace, queue, workload) "
                    f"({_spent(IDLE_COST + _HELD)}))",
                    "Idle cost",
                ),
            ),
            graph(
                "GPU memory in use",
                "The fullest GPU of each pool.",
                "percentunit",
                Query(f"max by (cluster, pool) ({_USED} / ({_USED} + {_FREE}))", _POOL),
            ),
            graph(
                "GPU temperature",
                "The hottest GPU of each pool.",
                "celsius",
                Query(f"max by (cluster, pool) (DCGM_FI_DEV_GPU_TEMP{_ALL})", _POOL),
            ),
        ),
    ),
)
