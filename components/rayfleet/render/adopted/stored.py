"""Takes from a live object what the API server, its webhooks and the controllers have added."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.render.adopted.ownership import ADOPTED_ANNOTATION
from rayfleet.render.bundle import Data
from rayfleet.render.objects import FORCE_APPLY
from rayfleet.render.pod_specs import containers, map_at, maps_in, pod_templates, ray_cluster_in

NO_MAXIMUM = 2**31 - 1

_SERVERS_METADATA = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
_CLIENTS_ANNOTATIONS = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
)
_NODE_POOL_HASH = ("karpenter.sh/nodepool-hash", "karpenter.sh/nodepool-hash-version")
_RAY_GROUP = {
    "minReplicas": 0,
    "maxReplicas": NO_MAXIMUM,
    "numOfHosts": 1,
    "priority": 0,
}
_RAY_JOB = {"backoffLimit": 0, "ttlSecondsAfterFinished": 0, "submissionMode": "K8sJobMode"}
_VOLCANO_JOB = {"queue": "default", "maxRetry": 3}
_QUEUE = {"weight": 1, "reclaimable": True, "parent": "root", "dequeueStrategy": "traverse"}
_KUEUES_MARKS = (
    "kueue.x-k8s.io/cluster-queue-name",
    "kueue.x-k8s.io/local-queue-name",
    "kueue.x-k8s.io/podset",
    "kueue.x-k8s.io/workload",
    "kueue.x-k8s.io/workload-slice-name",
)
_KUEUE_QUEUE = {"queueingStrategy": "BestEffortFIFO", "stopPolicy": "None"}
_KUEUE_POLICIES: dict[str, Data] = {
    "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
    "preemption": {
        "borrowWithinCohort": {"policy": "Never"},
        "reclaimWithinCohort": "Never",
        "withinClusterQueue": "Never",
    },
}
_DEPLOYMENT = {
    "progressDeadlineSeconds": 600,
    "revisionHistoryLimit": 10,
    "strategy": {
        "type": "RollingUpdate",
        "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"},
    },
}
_POD = {
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "securityContext": {},
    "terminationGracePeriodSeconds": 30,
}
_CONTAINER = {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
_SERVICE = {
    "type": "ClusterIP",
    "sessionAffinity": "None",
    "internalTrafficPolicy": "Cluster",
    "ipFamilies": ["IPv4"],
    "ipFamilyPolicy": "SingleStack",
}


def is_live(body: Data) -> bool:
    return bool({"uid", "resourceVersion"} & map_at(body, "metadata").keys())


def as_authored(body: Data) -> Data:
    """Without status, nulls and bookkeeping. A live object also loses the server's defaults."""
    authored: Data = _without_nulls({key: value for key, value in body.items() if key != "status"})
    metadata = map_at(authored, "metadata")
    _drop(metadata, _SERVERS_METADATA)
    _drop(map_at(metadata, "annotations"), _CLIENTS_ANNOTATIONS)
    if not is_live(body):
        return authored
    _drop(metadata, ("finalizers", "generateName"))
    if ADOPTED_ANNOTATION in map_at(metadata, "annotations"):
        _drop(metadata["annotations"], (ADOPTED_ANNOTATION, *FORCE_APPLY))
    return without_server_defaults(authored)


def without_server_defaults(body: Data) -> Data:
    """Also without the worker counts that Ray's autoscaler keeps, and what Kueue writes."""
    body = deepcopy(body)
    spec, cluster = map_at(body, "spec"), ray_cluster_in(body)
    for group in maps_in(cluster.get("workerGroupSpecs")):
        _drop_equal(group, _RAY_GROUP)
        _drop(group, ["scaleStrategy"])
        if body["kind"] == "RayCluster" and cluster.get("enableInTreeAutoscaling"):
            _drop(group, ["replicas"])
    for container in (one for template in pod_templates(body) for one in containers(template)):
        for port in maps_in(container.get("ports")):
            _drop_equal(port, {"protocol": "TCP"})
    if KUEUE_QUEUE_LABEL in map_at(body, "metadata", "labels"):
        _drop(spec, ["suspend"])
        # A cluster keeps them, since its pods would restart without.
        for template in pod_templates(body) if body["kind"] in ("RayJob", "Job") else ():
            for part in ("labels", "annotations"):
                _drop(map_at(template, "metadata", part), _KUEUES_MARKS)
    match str(body.get("apiVersion")).partition("/")[0], body.get("kind"):
        case "ray.io", "RayJob":
            _drop_equal(spec, _RAY_JOB)
        case "ray.io", "RayCronJob":
            _drop_equal(map_at(spec, "jobTemplate"), _RAY_JOB)
        case "batch.volcano.sh", "Job":
            _drop_equal(spec, _VOLCANO_JOB)
            for task in maps_in(spec.get("tasks")):
                _drop_equal(task, {"minAvailable": task.get("replicas"), "maxRetry": 3})
        case "scheduling.volcano.sh", "Queue":
            _drop_equal(spec, _QUEUE)
        case "kueue.x-k8s.io", _:
            for key, defaults in _KUEUE_POLICIES.items():
                _drop_equal(map_at(spec, key), defaults)
            _drop_equal(spec, _KUEUE_QUEUE | {key: {} for key in _KUEUE_POLICIES})
        case "karpenter.sh", "NodePool":
            _drop_equal(map_at(spec, "disruption"), {"budgets": [{"nodes": "10%"}]})
            _drop(map_at(body, "metadata", "annotations"), _NODE_POOL_HASH)
        case "apps" | "batch", kind:
            _drop_equal(spec, _DEPLOYMENT if kind == "Deployment" else {})
            for template in pod_templates(body):
                _drop_equal(template["spec"], _POD)
                for container in containers(template):
                    _drop_equal(container, _CONTAINER)
        case "v1", "Service":
            _drop_equal(spec, _SERVICE)
            _drop(spec, ["clusterIPs", *(["clusterIP"] if spec.get("clusterIP") != "None" else [])])
            for port in maps_in(spec.get("ports")):
                _drop_equal(port, {"protocol": "TCP", "targetPort": port.get("port")})
        case "scheduling.k8s.io", "PriorityClass":
            _drop_equal(body, {"preemptionPolicy": "PreemptLowerPriority"})
    return body


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value


def _drop(data: Data, keys: Iterable[str]) -> None:
    for key in keys:
        data.pop(key, None)


def _drop_equal(data: Data, defaults: Data) -> None:
    _drop(data, [key for key, value in defaults.items() if data.get(key) == value])
