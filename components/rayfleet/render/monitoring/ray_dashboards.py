"""Ray's own Grafana dashboards, which a Job takes from the image of each version in use."""

from functools import cache
from importlib.resources import files

from rayfleet.conventions.labels import ARCHITECTURE_LABEL
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.containers import literal
from rayfleet.render.monitoring.metrics_view import RAY_DASHBOARDS, dashboard_uid, uid_variables
from rayfleet.render.monitoring.names import DASHBOARD_LABELS
from rayfleet.render.monitoring.pods import pod_placement, resources
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.objects import NO_WAIT, kubernetes_object, run_anew_on_edit
from rayfleet.render.placement import has_gpus
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec, GrafanaSpec
from rayfleet.spec.ray.version import VERSION_PLACEHOLDER

ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"

_NAME = "ray-dashboards"
_ORIGIN = ("monitoring", "grafana")
_RBAC = "rbac.authorization.k8s.io"


def render_ray_dashboards(spec: ClusterMonitoringSpec, watched: Watched) -> list[Manifest]:
    """The ConfigMaps and RBAC, followed by the Jobs that need them."""
    in_use = (version for each in watched.with_writers() for version in each.ray_versions)
    versions = sorted({*in_use, *spec.grafana.ray_versions})
    if not versions:
        return []
    namespace = spec.operator.namespace
    # One each, since together they are more than a ConfigMap holds.
    maps = [dashboard_uid(name, version) for version in versions for name in RAY_DASHBOARDS]
    rule = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": maps}
    bodies = [
        *(
            kubernetes_object("v1", "ConfigMap", m, namespace, labels=DASHBOARD_LABELS)
            for m in maps
        ),
        kubernetes_object("v1", "ServiceAccount", _NAME, namespace),
        kubernetes_object(
            f"{_RBAC}/v1", "Role", _NAME, namespace, rules=[rule | {"verbs": ["patch"]}]
        ),
        kubernetes_object(
            f"{_RBAC}/v1",
            "RoleBinding",
            _NAME,
            namespace,
            roleRef={"apiGroup": _RBAC, "kind": "Role", "name": _NAME},
            subjects=[{"kind": "ServiceAccount", "name": _NAME, "namespace": namespace}],
        ),
    ]
    jobs = (run_anew_on_edit(_job(version, spec, watched), _ORIGIN) for version in versions)
    return [*(Manifest(body, _ORIGIN) for body in bodies), *jobs]


@cache
def _script() -> str:
    return (files(__package__) / "load_ray_dashboards.py").read_text(encoding="utf-8")


def _job(version: str, spec: ClusterMonitoringSpec, watched: Watched) -> Data:
    image, place = spec.grafana.ray_image, pod_placement(spec, watched)
    # Also in a mirror, where the name has a prefix.
    if f"/{image}".endswith(f"/{GrafanaSpec().ray_image}"):
        # Ray publishes a tag for each architecture.
        architecture = _architecture(spec, watched)
        image += "-aarch64" * (architecture == "arm64")
        place["nodeSelector"] = place.get("nodeSelector", {}) | {ARCHITECTURE_LABEL: architecture}
    container = {
        "name": "load",
        "image": image.replace(VERSION_PLACEHOLDER, version),
        "command": ["python", "-c", literal(_script()), ACCOUNT_FOLDER, *RAY_DASHBOARDS],
        "env": [{"name": name, "value": uid} for name, uid in uid_variables(version).items()],
        "resources": resources("100m", "256Mi", "1Gi"),
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {
        "serviceAccountName": _NAME,
        "restartPolicy": "Never",
        "containers": [container],
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        **place,
    }
    return kubernetes_object(
        "batch/v1",
        "Job",
        f"{_NAME}-{version.replace('.', '-')}",
        spec.operator.namespace,
        # A deploy need not wait for a large image, nor fail for want of a dashboard.
        annotations=NO_WAIT,
        spec={"template": {"spec": pod}},
    )


def _architecture(spec: ClusterMonitoringSpec, watched: Watched) -> str:
    usable = [
        pool
        for name, pool in watched.pools.items()
        if name == spec.pool or not (spec.pool or pool.taints or has_gpus(pool))
    ]
    found = {pool.labels.get(ARCHITECTURE_LABEL) for pool in usable}
    return "arm64" if found == {"arm64"} else "amd64"
