"""Recorded series of GPU ownership, use and cost, and alerts on faulty or idle GPUs."""

from collections.abc import Iterator

from rayfleet.render.bundle import Data
from rayfleet.render.monitoring.alerts.alert import Alert, copied
from rayfleet.render.monitoring.watched import Watched

BUSY = "rayfleet:gpu_busy:ratio"
PORTION = "rayfleet:gpu_portion:gpus"
COST = "rayfleet:gpu_cost:usd_per_hour"
IDLE_COST = "rayfleet:gpu_idle_cost:usd_per_hour"
NODE_PRICE = "rayfleet:node_price:usd_per_hour"

_MEASURED = "rayfleet:gpu_measured_busy:ratio"
_GPU = "cluster, pool, node, gpu"
_POD = "cluster, namespace, pod"
_HOLDING = f"{_GPU}, GPU_I_ID, namespace, pod"
# What NVIDIA's device plugin also takes for faults of the application, and not of the GPU.
_APPLICATION_XIDS = (13, 31, 43, 45, 68, 109)


def _measured() -> str:
    """MIG slices have only the first series, and GPUs without profiling only the second."""
    return copied(
        f"max by ({_HOLDING}) (DCGM_FI_PROF_GR_ENGINE_ACTIVE) "
        f"or max by ({_HOLDING}) (DCGM_FI_DEV_GPU_UTIL) / 100",
        "pod",
        "workload",
    )


def _with_holder() -> str:
    """A GPU whose pod's labels are not known still counts, under the pod's name and no queue."""
    pods = copied("kube_pod_labels", "label_volcano_sh_queue_name", "queue")
    for label in ("pod", "label_ray_io_cluster", "label_rayfleet_io_workload"):
        pods = copied(pods, label, "workload")
    # For a moment, two pods can have one name.
    one_each = f"topk by ({_POD}) (1, {pods})"
    return (
        f"{_MEASURED} * on ({_POD}) group_left (queue, workload) {one_each} "
        f"or on ({_HOLDING}) {_MEASURED}"
    )


def records(clusters: tuple[Watched, ...]) -> Iterator[Data]:
    """Each follows those that it reads."""
    for each in clusters:
        for pool in each.gpu_pools:
            if (price := each.node_prices.get(pool.pool)) is not None:
                labels = {"cluster": each.cluster, "pool": pool.pool}
                yield {"record": NODE_PRICE, "expr": f"vector({price!r})", "labels": labels}
    yield {"record": _MEASURED, "expr": _measured()}
    yield {"record": BUSY, "expr": _with_holder()}
    yield {
        "record": PORTION,
        "expr": f"({BUSY} >= bool 0) / on ({_GPU}) group_left count by ({_GPU}) ({BUSY})",
    }
    yield {
        "record": COST,
        "expr": f"{PORTION} / on (cluster, node) group_left sum by (cluster, node) ({PORTION}) "
        f"* on (cluster, pool) group_left {NODE_PRICE}",
    }
    yield {"record": IDLE_COST, "expr": f"{COST} * (1 - {BUSY})"}


_REPLACE_NODE = (
    "Run `kubectl drain <node> --ignore-daemonsets --delete-emptydir-data`, then terminate the "
    "instance so that its pool replaces it."
)

ALERTS = (
    Alert(
        name="GpuXidError",
        severity="critical",
        summary="A GPU's last Xid error is not one that an application causes.",
        description="GPU <gpu> of <node> on <cluster> reported Xid <value>.",
        runbook="The device plugin stops offering this GPU, and work on it may hang or be wrong. "
        f"Look the code up in NVIDIA's Xid catalogue. {_REPLACE_NODE}",
        expr=f"max by ({_GPU}) (DCGM_FI_DEV_XID_ERRORS) > 0 "
        + " ".join(f"!= {code}" for code in _APPLICATION_XIDS),
    ),
    Alert(
        name="GpuMemoryFault",
        severity="critical",
        summary="A GPU failed to remap a row of memory, or had an uncorrectable memory error "
        "within the last hour.",
        description="The memory of GPU <gpu> of <node> on <cluster> is faulty.",
        runbook=f"Restart its work from a checkpoint taken before the fault. {_REPLACE_NODE}",
        # The series are made anew for each pod that holds the GPU, which the fault often ends.
        expr=f"max by ({_GPU}) (DCGM_FI_DEV_ROW_REMAP_FAILURE) > 0 "
        f"or max by ({_GPU}) (DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS) "
        f"> min by ({_GPU}) (min_over_time(DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS[1h]))",
    ),
    Alert(
        name="GpuTooHot",
        severity="warning",
        summary="A GPU has been above 87 °C for 10 minutes.",
        description="GPU <gpu> of <node> on <cluster> is at <value> °C.",
        runbook="A hot GPU slows itself down, and with it every worker of a training job. In a "
        f"cloud you cannot mend the cooling. {_REPLACE_NODE}",
        expr=f"max by ({_GPU}) (DCGM_FI_DEV_GPU_TEMP) > 87",
        wait="10m",
    ),
    Alert(
        name="GpusHeldButIdle",
        severity="info",
        summary="A workload has held GPUs for an hour and kept them less than 5% busy.",
        description="<namespace>/<workload> on <cluster> holds <value> idle GPUs.",
        runbook="The GPUs dashboard shows what they cost. Look for a forgotten actor or placement "
        "group, or a job that waits for its data. A worker group with `min: 0` gives idle workers "
        "back.",
        expr=f'sum by (cluster, namespace, queue, workload) ({PORTION}{{pod!=""}} '
        f"and avg_over_time({BUSY}[1h]) < 0.05 and {BUSY} offset 1h)",
    ),
)
