"""The RayClusterSpec that clusters, jobs and services all embed."""

import math
import shlex

from rayfleet.conventions.labels import ARCHITECTURE_LABEL, PREEMPTABLE
from rayfleet.render.bundle import Data
from rayfleet.render.monitoring.ray_pods import OPEN_METRICS, add_monitoring
from rayfleet.render.objects import present
from rayfleet.render.pods import WorkloadPods, literal
from rayfleet.render.ray.ports import HEAD_PORTS
from rayfleet.spec.quantity import GPU, parse_quantity
from rayfleet.spec.ray.cluster import VERSION_PLACEHOLDER, AutoscalingSpec, RayWorkloadSpec
from rayfleet.spec.ray.groups import RayNodeSpec, WorkerGroupSpec
from rayfleet.spec.workload import PodSpec

_START_FLAGS = {"CPU": "num-cpus", "GPU": "num-gpus", "memory": "memory"}
_RAYS_OBJECT_STORE_PERCENT = 30


def ray_cluster_spec(spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    return present(
        rayVersion=spec.version,
        authOptions=(
            present(mode="token", secretName=spec.token_secret) if spec.auth == "token" else None
        ),
        **_autoscaling(spec, pods),
        gcsFaultToleranceOptions=_fault_tolerance(spec, pods),
        headGroupSpec=_head(spec, pods),
        workerGroupSpecs=[
            _workers(name, group, spec, pods) for name, group in sorted(spec.workers.items())
        ],
    )


def image_for(pod: PodSpec, spec: RayWorkloadSpec, pods: WorkloadPods) -> str:
    if own := (pod.gpu and spec.gpu_image) or spec.image:
        return own.replace(VERSION_PLACEHOLDER, spec.version)
    # Only Ray's `extra` images have libfabric and aws-ofi-nccl, through which NCCL uses EFA.
    tag = [spec.version, *(["extra"] if pod.efa else []), "py" + spec.python.replace(".", "")]
    if pod.gpu:
        tag.append("cu" + spec.cuda.replace(".", ""))
    pool = pods.pool_of(pod)
    if pool and pool.labels.get(ARCHITECTURE_LABEL) == "arm64":
        tag.append("aarch64")
    return "rayproject/ray:" + "-".join(tag)


def _head(spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    container = {
        "name": "ray-head",
        "image": image_for(spec.placed_head, spec, pods),
        # Declaring one port drops KubeRay's defaults, so all are declared.
        "ports": [{"name": name, "containerPort": port} for name, port in HEAD_PORTS.items()],
    }
    template = pods.template(
        spec.placed_head, container, needs_api_token=spec.autoscales, is_coordinator=True
    )
    # Evicting a worker frees as much, and does not lose the whole cluster.
    if not (spec.head.gpu and spec.namespace in pods.platform.team_namespaces):
        template["metadata"]["annotations"][PREEMPTABLE] = "false"
    add_monitoring(template, spec.placed_head, spec, pods)
    logical = {} if spec.head.takes_work else {"CPU": 0}
    return {"serviceType": "ClusterIP", **_ray_node(spec.head, logical, pods), "template": template}


def _workers(name: str, group: WorkerGroupSpec, spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    least, most = spec.size_of(group)
    container = {"name": "ray-worker", "image": image_for(group, spec, pods)}
    logical = {}
    if spec.is_offline:
        # KubeRay derives nothing from batch resources, and the agent applies them only once the
        # pod runs. So Ray would take the whole node for its own.
        memory = int(parse_quantity(group.memory))
        logical = {"CPU": math.ceil(parse_quantity(group.cpu)), "memory": memory}
        store = group.object_store_memory or str(memory * _RAYS_OBJECT_STORE_PERCENT // 100)
        group = group.model_copy(update={"object_store_memory": store})
    return {
        **present(
            groupName=name,
            # The autoscaler owns the count. KubeRay raises an absent one to minReplicas.
            replicas=None if least < most else least,
            minReplicas=least,
            maxReplicas=most,
            idleTimeoutSeconds=group.idle_timeout_seconds,
        ),
        **_ray_node(group, logical, pods),
        "template": add_monitoring(pods.template(group, container), group, spec, pods),
    }


def _ray_node(node: RayNodeSpec, logical: dict[str, int], pods: WorkloadPods) -> Data:
    if node.gpu and pods.gpu_resource(node) != GPU:
        # Ray's autoscaler does not recognise MIG or time-sliced resources as GPUs.
        logical = logical | {"GPU": node.gpu}
    params = {flag: literal(shlex.quote(value)) for flag, value in node.ray_start_params.items()}
    if node.object_store_memory:
        params["object-store-memory"] = str(int(parse_quantity(node.object_store_memory)))
    resources = {}
    if node.resources:
        # KubeRay refuses num-cpus and num-gpus beside a group's `resources`.
        resources = {key: str(count) for key, count in sorted((logical | node.resources).items())}
    else:
        params |= {_START_FLAGS[key]: str(count) for key, count in logical.items()}
    return {
        "rayStartParams": dict(sorted(params.items())),
        **present(resources=resources, labels=dict(sorted(node.labels.items()))),
    }


def _autoscaling(spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    if not spec.autoscales:
        return {}
    settings = spec.autoscaling or AutoscalingSpec()
    size = {"cpu": settings.cpu, "memory": settings.memory}
    return {
        "enableInTreeAutoscaling": True,
        "autoscalerOptions": {
            # v2 counts the pods that it sees, so a reset of `replicas` removes no worker.
            "version": "v2",
            "idleTimeoutSeconds": settings.idle_timeout_seconds,
            "upscalingMode": settings.upscaling_mode,
            "resources": {"requests": size, "limits": dict(size)},
            **present(env=pods.environment(OPEN_METRICS) if pods.platform.metrics_view else None),
        },
    }


def _fault_tolerance(spec: RayWorkloadSpec, pods: WorkloadPods) -> Data | None:
    redis = spec.fault_tolerance
    if redis is None:
        return None
    return present(
        redisAddress=redis.redis_address,
        redisUsername=redis.username and pods.value_from(redis.username),
        redisPassword=redis.password and pods.value_from(redis.password),
    )
