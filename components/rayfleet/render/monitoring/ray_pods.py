"""Monitoring's additions to Ray's pod templates: variables, and the log shipper sidecar."""

from collections.abc import Iterable

from rayfleet.render.bundle import Data
from rayfleet.render.containers import literal
from rayfleet.render.monitoring.logs import SCRIPT, STORE_FOLDER, destination
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.storage.attachments import RAY_TEMP_FOLDER, RAY_TEMP_VOLUME, Attachment
from rayfleet.render.storage.mounts import PodStores
from rayfleet.spec.monitoring.section import LogsSpec
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.groups import HeadSpec, RayNodeSpec
from rayfleet.spec.storage import OwnedSpec

OPEN_METRICS = {"RAY_AUTH_SKIP_METRICS": "1"}
"""Exempts metrics from token auth: one monitor scrapes all clusters, and has no token."""

_SIZE = {"cpu": "50m", "memory": "128Mi"}


def add_monitoring(
    template: Data, node: RayNodeSpec, spec: RayWorkloadSpec, pods: WorkloadPods
) -> Data:
    """Edits `template`, and returns it."""
    ray, platform = template["spec"]["containers"][0], pods.platform
    if platform.metrics_view and isinstance(node, HeadSpec):
        variables = pods.environment(platform.metrics_view.environment(spec.version))
        _add_by_name(ray, "env", variables)
    if platform.metrics_view:
        _add_by_name(ray, "env", pods.environment(OPEN_METRICS))
    if platform.logs and pods.log_store:
        folder = spec.head.ray_start_params.get("temp-dir", RAY_TEMP_FOLDER).rstrip("/")
        _add_shipper(template["spec"], node, folder, platform.logs, pods.log_store, pods)
    return template


def _add_by_name(owner: Data, key: str, items: Iterable[Data]) -> None:
    """Appends the items whose name is not in the list yet."""
    taken = {item["name"] for item in owner.get(key, ())}
    if new := [item for item in items if item["name"] not in taken]:
        owner[key] = [*owner.get(key, ()), *new]


def _temp_mount(pod: Data, folder: str) -> Data:
    """The mount that holds Ray's folder, which is added if there is none."""
    ray = pod["containers"][0]
    mounts = ray.get("volumeMounts", [])
    holding = [mount for mount in mounts if f"{folder}/".startswith(mount["mountPath"] + "/")]
    if holding:
        return dict(max(holding, key=lambda mount: len(mount["mountPath"])))
    name = RAY_TEMP_VOLUME if folder == RAY_TEMP_FOLDER else "ray-temp"
    _add_by_name(pod, "volumes", [{"name": name, "emptyDir": {}}])
    ray["volumeMounts"] = [*mounts, {"name": name, "mountPath": folder}]
    return {"name": name, "mountPath": folder}


def _add_shipper(
    pod: Data, node: RayNodeSpec, folder: str, spec: LogsSpec, one: Attachment, pods: WorkloadPods
) -> None:
    mounts = [_temp_mount(pod, folder) | {"readOnly": True}]
    if one.store.is_file_system:
        shared = PodStores([one], pods.qualified_name)
        _add_by_name(pod, "volumes", shared.volumes())
        _add_by_name(pod, "initContainers", shared.init_containers(pod["containers"][0]["image"]))
        mounts += (mount | {"mountPath": STORE_FOLDER} for mount in shared.mounts())
    variables = destination(spec, one, pods.spec.namespace, pods.name, pods.platform.region)
    variables |= {"LOG_SOURCE": folder, "LOG_INTERVAL": str(spec.interval_seconds)}
    pod_name = {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    qos = pods.qos_of(node, isinstance(node, HeadSpec))
    size = qos.amounts(_SIZE) if qos else _SIZE
    # A limit on CPU would hold back the last copy, which has only the pod's grace period.
    limits = {name: amount for name, amount in size.items() if name != "cpu"}
    owner = one.store.efs or one.store.lustre or OwnedSpec()
    shipper = {
        "name": "log-shipper",
        "image": spec.image,
        "restartPolicy": "Always",
        "command": ["sh", "-c", literal(SCRIPT)],
        "env": [*pods.environment(variables), pod_name],
        "volumeMounts": mounts,
        "resources": {"requests": dict(size), "limits": limits},
        "securityContext": {
            "runAsUser": owner.uid,
            "runAsGroup": owner.gid,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    _add_by_name(pod, "initContainers", [shipper])
