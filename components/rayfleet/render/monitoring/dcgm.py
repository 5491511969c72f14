"""NVIDIA's DCGM exporter, on the GPU pools.

It runs a DCGM engine in its own pod and takes no host port. So it does not clash with the engine of
EKS's node monitoring agent on port 5555, which reads no profiling counters.
"""

from rayfleet.render.bundle import ChartRelease, Data, Rendered
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.node_terms import on_any_of, tolerations_for
from rayfleet.render.nodes import GPU_TAINT
from rayfleet.render.objects import present
from rayfleet.render.patch import merged
from rayfleet.render.volcano.colocation import EVICTING_TAINT
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec
from rayfleet.spec.quantity import GPU
from rayfleet.versions import DCGM_EXPORTER_CHART as CHART


def render_dcgm_exporter(spec: ClusterMonitoringSpec, watched: Watched) -> Rendered:
    own, pools = spec.dcgm_exporter, watched.gpu_pools
    if not (own.install and pools):
        return Rendered()
    taints = [GPU_TAINT, EVICTING_TAINT, *(taint for pool in pools for taint in pool.taints)]
    values = present(
        affinity=on_any_of(pools),
        tolerations=tolerations_for(taints),
        # rayfleet's own monitor adds the pool.
        serviceMonitor={"enabled": False},
        resources={
            "requests": {"cpu": "50m", "memory": "256Mi"},
            "limits": {"cpu": "500m", "memory": "1Gi"},
        },
        extraEnv=_shared_gpus() if watched.time_sliced else None,
    )
    origin = ("monitoring", "dcgmExporter")
    values = merged(values, own.values)
    release = ChartRelease(
        CHART.name, spec.operator.namespace, CHART, own.chart, values, origin=origin
    )
    return Rendered(charts=(release,))


def _shared_gpus() -> list[Data]:
    """Variables that let the exporter find the pods of a time-sliced GPU."""
    return [
        {"name": "KUBERNETES_VIRTUAL_GPUS", "value": "true"},
        {"name": "NVIDIA_RESOURCE_NAMES", "value": f"{GPU}.shared"},
    ]
