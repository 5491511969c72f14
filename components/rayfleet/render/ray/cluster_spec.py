"""The RayClusterSpec that clusters, jobs and services all embed."""

import json
import math
import shlex

from rayfleet.conventions.labels import ARCHITECTURE_LABEL, PREEMPTABLE
from rayfleet.render.bundle import Data
from rayfleet.render.containers import command_fields, env_from, literal, named_ports
from rayfleet.render.monitoring.ray_pods import OPEN_METRICS, add_monitoring
from rayfleet.render.objects import present
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.ray.ports import head_ports
from rayfleet.spec.quantity import GPU, parse_quantity
from rayfleet.spec.ray import releases
from rayfleet.spec.ray.cluster import AutoscalingSpec, RayWorkloadSpec
from rayfleet.spec.ray.groups import BoundsSpec, RayNodeSpec, WorkerGroupSpec
from rayfleet.spec.workload import PodSpec

_START_FLAGS = {"CPU": "num-cpus", "GPU": "num-gpus", "memory": "memory"}
_RAYS_OBJECT_STORE_PERCENT = 30


def ray_cluster_spec(spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    return present(
        rayVersion=spec.version,
        authOptions=_auth(spec),
        tlsOptions={"enabled": True} if spec.tls else None,
        **_autoscaling(spec, pods),
        gcsFaultToleranceOptions=_fault_tolerance(spec, pods),
        headGroupSpec=_head(spec, pods),
        workerGroupSpecs=[
            _workers(name, group, spec, pods) for name, group in sorted(spec.workers.items())
        ],
    )


def image_for(pod: PodSpec, spec: RayWorkloadSpec, pods: WorkloadPods) -> str:
    of_group = pod.image if isinstance(pod, RayNodeSpec) else None
    if own := of_group or (pod.gpu and spec.gpu_image) or spec.image:
        return pods.with_version(own)
    # Only Ray's `extra` images have libfabric and aws-ofi-nccl, through which NCCL uses EFA.
    tag = [spec.version, *(["extra"] if pod.efa else []), "py" + spec.python.replace(".", "")]
    if pod.gpu:
        tag.append("cu" + spec.cuda.replace(".", ""))
    pool = pods.pool_of(pod)
    if pool and pool.labels.get(ARCHITECTURE_LABEL) == "arm64":
        tag.append("aarch64")
    return "rayproject/ray:" + "-".join(tag)


def _auth(spec: RayWorkloadSpec) -> Data | None:
    if spec.auth == "none":
        return None
    by_kubernetes = spec.auth == "kubernetes" or None
    return present(mode="token", secretName=spec.token_secret, enableK8sTokenAuth=by_kubernetes)


def _head(spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    container = {
        "name": "ray-head",
        "image": image_for(spec.placed_head, spec, pods),
        # Declaring one port drops KubeRay's defaults, so all are declared.
        "ports": named_ports(head_ports(spec)),
        **command_fields(spec.head.command, spec.head.args),
    }
    template = pods.template(
        spec.placed_head, container, needs_api_token=spec.autoscales, is_coordinator=True
    )
    # Evicting a worker frees as much, and does not lose the whole cluster.
    if not (spec.head.gpu and spec.namespace in pods.platform.team_namespaces):
        template["metadata"]["annotations"].setdefault(PREEMPTABLE, "false")
    add_monitoring(template, spec.placed_head, spec, pods)
    logical = {} if spec.head.takes_work else {"CPU": 0}
    node = _ray_node(spec.head, logical, spec, pods)
    return {"serviceType": spec.head.service_type, **node, "template": template}


def _workers(name: str, group: WorkerGroupSpec, spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    least, most = spec.size_of(group)
    container = {"name": "ray-worker", "image": image_for(group, spec, pods)}
    container |= command_fields(group.command, group.args)
    bounds = group.bounds or BoundsSpec(min=least, max=most)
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
            replicas=group.initial_replicas if least < most else least,
            minReplicas=bounds.min,
            maxReplicas=bounds.max,
            numOfHosts=group.num_of_hosts,
            idleTimeoutSeconds=group.idle_timeout_seconds,
        ),
        **_ray_node(group, logical, spec, pods),
        "template": add_monitoring(pods.template(group, container), group, spec, pods),
    }


def _ray_node(
    node: RayNodeSpec, logical: dict[str, int], spec: RayWorkloadSpec, pods: WorkloadPods
) -> Data:
    if node.gpu and pods.gpu_resource(node) != GPU:
        # Ray's autoscaler does not recognise MIG or time-sliced resources as GPUs.
        logical = logical | {"GPU": node.gpu}
    if "cpu" in node.unlimited and spec.release < releases.AUTOSCALER_READS_REQUESTS:
        cores = parse_quantity(node.requests.get("cpu", node.cpu))
        logical = ({"CPU": math.ceil(cores)} if spec.autoscales else {}) | logical
    logical = logical | present(CPU=node.num_cpus, GPU=node.num_gpus)
    params = {flag: literal(shlex.quote(value)) for flag, value in node.ray_start_params.items()}
    if node.object_store_memory:
        params["object-store-memory"] = str(int(parse_quantity(node.object_store_memory)))
    resources = {}
    if node.resources and spec.release >= releases.GROUP_RESOURCES:
        # KubeRay refuses num-cpus and num-gpus beside a group's `resources`.
        resources = {key: str(count) for key, count in sorted((logical | node.resources).items())}
    else:
        params |= {_START_FLAGS[key]: str(count) for key, count in logical.items()}
        if node.resources:
            params["resources"] = shlex.quote(json.dumps(node.resources, sort_keys=True))
    return {
        "rayStartParams": dict(sorted(params.items())),
        **present(resources=resources, labels=dict(sorted(node.labels.items()))),
    }


def _autoscaling(spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    if not spec.autoscales:
        return {}
    settings = spec.autoscaling or AutoscalingSpec()
    size = {"cpu": settings.cpu, "memory": settings.memory}
    context = settings.security_context
    env = {**(OPEN_METRICS if pods.platform.metrics_view else {}), **settings.env}
    return {
        "enableInTreeAutoscaling": True,
        "autoscalerOptions": {
            # v2 counts the pods that it sees, so a reset of `replicas` removes no worker.
            **present(version="v2" if spec.autoscaler_version == "v2" else settings.version),
            "idleTimeoutSeconds": settings.idle_timeout_seconds,
            "upscalingMode": settings.upscaling_mode,
            "resources": {"requests": size, "limits": dict(size)},
            **command_fields(settings.command, settings.args),
            **present(
                env=pods.environment(env),
                envFrom=env_from(settings.env_from),
                imagePullPolicy=settings.image_pull_policy,
            ),
            **({} if context is None else {"securityContext": dict(context)}),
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
