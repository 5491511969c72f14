"""The KubeRay operator's chart."""

from rayfleet.render.bundle import ChartRelease, Data
from rayfleet.render.patch import merged
from rayfleet.spec.ray.section import KubeRayOperatorSpec
from rayfleet.versions import KUBERAY_CHART


def kuberay_release(
    spec: KubeRayOperatorSpec, *, volcano: bool, cron_jobs: bool, tls: bool = False
) -> ChartRelease:
    size = {"cpu": "500m", "memory": "1Gi"}
    values: Data = {"resources": {"requests": size, "limits": dict(size)}}
    if volcano:
        values["batchScheduler"] = {"name": "volcano"}
    gates = {"RayCronJob": cron_jobs, "RayClusterMTLS": tls}
    if any(gates.values()):
        values["featureGates"] = [{"name": name, "enabled": True} for name in gates if gates[name]]
    return ChartRelease(
        name="kuberay-operator",
        namespace=spec.namespace,
        chart=KUBERAY_CHART,
        source=spec.chart,
        values=merged(values, spec.values),
        keep_crds=not spec.delete_crds,
        origin=("ray", "operator"),
    )
