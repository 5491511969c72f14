"""A Valkey or Redis server for one workload, which stores the state of Ray's GCS."""

from typing import TypeVar

from rayfleet.conventions.labels import APP_NAME_LABEL, RAY_NODE_TYPE_LABEL, SAFE_TO_EVICT
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.late import Concat, Ref
from rayfleet.render.mirror.images import mirror_containers
from rayfleet.render.objects import NO_WAIT, kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.render.pods import WorkloadPods
from rayfleet.spec.quantity import parse_quantity
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.fault_tolerance import FaultToleranceSpec, GcsServerSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.network import DestinationSpec
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.workload import PodSpec
from rayfleet.versions import GCS_SERVER_IMAGES

GCS_PASSWORD = Ref("gcsServer", "password", secret=True)

_PORT = 6379
_USER = 999
_DATA, _CONFIG = "/data", "/etc/gcs"
_PASSWORD_KEY, _CONFIG_KEY = "password", "auth.conf"

_Workload = TypeVar("_Workload", bound=RayWorkloadSpec)


def own_server(spec: RayWorkloadSpec) -> GcsServerSpec | None:
    tolerance = spec.fault_tolerance
    return tolerance.server if tolerance and not tolerance.redis_address else None


def with_own_server_address(name: str, spec: _Workload) -> _Workload:
    """`spec` with the address, password and egress rule of its own server filled in."""
    if not own_server(spec):
        return spec
    tolerance = FaultToleranceSpec(
        redis_address=f"{_name(name)}.{spec.namespace}.svc:{_PORT}",
        password=SecretRef(secret=_name(name), key=_PASSWORD_KEY),
    )
    network = spec.network
    if egress := network.egress:
        # The dot keeps this key apart from the user's, which cannot contain one.
        allow = egress.allow | {".gcs": DestinationSpec(pod_labels=_labels(name), ports=[_PORT])}
        network = network.model_copy(update={"egress": egress.model_copy(update={"allow": allow})})
    return spec.model_copy(update={"fault_tolerance": tolerance, "network": network})


def render_gcs_server(server: GcsServerSpec, pods: WorkloadPods) -> list[Manifest]:
    name, namespace = _name(pods.name), pods.spec.namespace
    origin = (*pods.origin, "faultTolerance", "server")
    # In a file, so that the password is on no command line.
    files = {_PASSWORD_KEY: GCS_PASSWORD, _CONFIG_KEY: Concat(("requirepass ", GCS_PASSWORD, "\n"))}
    claim = present(
        accessModes=["ReadWriteOnce"],
        storageClassName=server.storage_class,
        resources={"requests": {"storage": server.size}},
    )
    service = {"selector": _labels(pods.name), "ports": [{"name": "redis", "port": _PORT}]}
    # The provider waits for none of these. rayfleet waits for the pod, which needs them all.
    bodies = [
        kubernetes_object("v1", "Secret", name, namespace, stringData=files),
        kubernetes_object(
            "v1", "PersistentVolumeClaim", name, namespace, annotations=NO_WAIT, spec=claim
        ),
        _policy(pods),
        kubernetes_object("v1", "Service", name, namespace, annotations=NO_WAIT, spec=service),
    ]
    stateful_set = patched_object(_stateful_set(server, pods), server.patch, origin)
    mirror_containers(stateful_set, pods.platform.image_mirror)
    workload = pods.spec
    # A job cannot outlast a head that finds no server, so it always waits for this one.
    waits = workload.wait or isinstance(workload, RayJobSpec)
    return [
        *(Manifest(body, origin) for body in bodies),
        Manifest(stateful_set, origin, wait_seconds=workload.timeout_seconds if waits else None),
    ]


def _name(workload: str) -> str:
    return f"{workload}-gcs"


def _labels(workload: str) -> dict[str, str]:
    return {"app.kubernetes.io/instance": workload, APP_NAME_LABEL: "ray-gcs-server"}


def _policy(pods: WorkloadPods) -> Data:
    roles = {"key": RAY_NODE_TYPE_LABEL, "operator": "In", "values": ["head", "redis-cleanup"]}
    callers = {"podSelector": {"matchLabels": pods.selector, "matchExpressions": [roles]}}
    spec = {
        "podSelector": {"matchLabels": _labels(pods.name)},
        "policyTypes": ["Ingress", "Egress"],
        "ingress": [{"from": [callers], "ports": [{"protocol": "TCP", "port": _PORT}]}],
    }
    return kubernetes_object(
        "networking.k8s.io/v1", "NetworkPolicy", _name(pods.name), pods.spec.namespace, spec=spec
    )


def _stateful_set(server: GcsServerSpec, pods: WorkloadPods) -> Data:
    name, labels, workload = _name(pods.name), _labels(pods.name), pods.spec
    assert isinstance(workload, RayWorkloadSpec)
    head = workload.head
    where = PodSpec(pool=server.pool or head.pool, pools=[] if server.pool else head.pools)
    config = {"secretName": name, "items": [{"key": _CONFIG_KEY, "path": _CONFIG_KEY}]}
    pull_secret = workload.image_pull_secret
    pod = present(
        containers=[_container(server, name)],
        volumes=[
            {"name": "data", "persistentVolumeClaim": {"claimName": name}},
            {"name": "config", "secret": config},
        ],
        **pods.placement(where),
        priorityClassName=workload.priority_class,
        imagePullSecrets=pull_secret and [{"name": pull_secret}],
        automountServiceAccountToken=False,
        securityContext={
            "runAsNonRoot": True,
            **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), _USER),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    )
    annotations = {SAFE_TO_EVICT: "false"} | pods.protection(where)
    spec = {
        "replicas": 1,
        "serviceName": name,
        # Otherwise a pod that never became ready would not be replaced when the edit is reverted.
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": {
            "metadata": {"labels": labels, "annotations": annotations},
            "spec": pod,
        },
    }
    return kubernetes_object(
        "apps/v1", "StatefulSet", name, workload.namespace, annotations=NO_WAIT, spec=spec
    )


def _container(server: GcsServerSpec, secret: str) -> Data:
    settings = {
        "port": _PORT,
        "dir": _DATA,
        "appendonly": "yes",
        "save": "",
        "maxmemory": int(parse_quantity(server.memory)) // 2,
        # An evicted key would be a silent hole in the cluster's state.
        "maxmemory-policy": "noeviction",
    }
    flags = (word for key, value in settings.items() for word in (f"--{key}", str(value)))
    password = {"secretKeyRef": {"name": secret, "key": _PASSWORD_KEY}}
    return {
        "name": server.engine,
        "image": server.image or GCS_SERVER_IMAGES[server.engine],
        "command": [f"{server.engine}-server", f"{_CONFIG}/{_CONFIG_KEY}", *flags],
        "env": [{"name": "REDISCLI_AUTH", "valueFrom": password}],
        "ports": [{"name": "redis", "containerPort": _PORT}],
        # With -e it fails while the file is still loading.
        "readinessProbe": {
            "exec": {"command": [f"{server.engine}-cli", "-e", "-p", str(_PORT), "ping"]},
            "periodSeconds": 5,
            "timeoutSeconds": 5,
        },
        "resources": {
            "requests": {"cpu": server.cpu, "memory": server.memory},
            "limits": {"memory": server.memory},
        },
        "volumeMounts": [
            {"name": "data", "mountPath": _DATA},
            {"name": "config", "mountPath": _CONFIG, "readOnly": True},
        ],
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
