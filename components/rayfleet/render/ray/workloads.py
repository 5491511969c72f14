"""RayCluster, RayJob, RayCronJob and RayService, each after the objects that it needs."""

import json
from copy import deepcopy
from dataclasses import replace
from functools import partial

from rayfleet.conventions.labels import (
    DEMANDS_ANNOTATION,
    QUEUE_LABEL,
    RAY_PRIORITY_LABEL,
    TOPOLOGY_MODE_LABEL,
    TOPOLOGY_TIER_LABEL,
)
from rayfleet.fieldpath import FieldPath
from rayfleet.render.adopted.workloads import owned_workload
from rayfleet.render.bundle import Data, Manifest, WorkloadObjects
from rayfleet.render.objects import (
    FORCE_APPLY,
    REVISION_ANNOTATION,
    kubernetes_object,
    metadata_field,
    present,
    revision_of,
    run_anew_on_edit,
)
from rayfleet.render.platform import Platform
from rayfleet.render.pod_defaults.editions import GANG_LABELS, finished_workload
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.ray.cluster_spec import image_for, ray_cluster_spec
from rayfleet.render.ray.gcs_server import own_server, render_gcs_server, with_own_server_address
from rayfleet.render.ray.guest_job import on_standing_cluster
from rayfleet.render.ray.network_policy import network_policy
from rayfleet.render.ray.revision import cluster_revision, marked_cluster, marked_service_cluster
from rayfleet.render.ray.serve_config import serve_config
from rayfleet.render.ray.side_by_side import (
    active_service,
    is_side_by_side_cluster,
    named_by_revision,
)
from rayfleet.render.serve.expose import exposing_objects
from rayfleet.render.serve.gateway import gateway_objects, upgrade_strategy
from rayfleet.render.serve.llm import with_llm
from rayfleet.render.written import as_written
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.ray.cluster import RayClusterSpec, RayWorkloadSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.workload import PodSpec

# KubeRay copies these to the gang's PodGroup only when it creates it.
_GANG_FIELDS = tuple(metadata_field("labels", label) for label in GANG_LABELS)
_DELETION_POLICY = "pulumi.com/deletionPropagationPolicy"
# Turned off in place, fault tolerance leaves a finalizer that KubeRay never removes.
_TOLERANCE_FIELD = metadata_field("annotations", _DELETION_POLICY)
_SERVICE_REVISION_FIELD = "spec.rayClusterConfig.headGroupSpec.template." + metadata_field(
    "annotations", REVISION_ANNOTATION
)
_MAX_SUFFIXED_NAME_LENGTH = 47
_PLACEMENT = ("pool", "pools", "node_selector", "tolerations")
_MODES = {"head": "SidecarMode", "client": "InteractiveMode"}


def render_ray_workload(
    name: str, spec: RayWorkloadSpec, platform: Platform, origin: FieldPath = ()
) -> WorkloadObjects:
    if spec.adopted or spec.hand_back:
        return owned_workload(partial(render_ray_workload, name, origin=origin), spec, platform)
    server = own_server(spec)
    if server or is_side_by_side_cluster(spec):
        _require_room_for_a_suffix(name, origin)
    spec = with_own_server_address(name, spec)
    if isinstance(spec, RayServiceSpec):
        spec = with_llm(spec, platform, origin)
    pods = WorkloadPods(ray_kind(spec), name, spec, platform, origin)
    ways_in: list[Manifest] = []
    if isinstance(spec, RayJobSpec):
        workload = _job(spec, pods)
    elif isinstance(spec, RayServiceSpec):
        workload = _service(spec, pods)
        ways_in = [*gateway_objects(spec, pods), *exposing_objects(spec, pods)]
    else:
        workload = _cluster(spec, pods)
    prerequisites = [
        *pods.prerequisites(),
        *network_policy(spec, pods),
        *(render_gcs_server(server, pods) if server else ()),
    ]
    service = active_service(workload, spec, pods) if is_side_by_side_cluster(spec) else None
    return WorkloadObjects(prerequisites, workload, service, ways_in)


def ray_kind(spec: RayWorkloadSpec) -> str:
    if isinstance(spec, RayJobSpec):
        return "RayCronJob" if spec.schedule else "RayJob"
    return "RayService" if isinstance(spec, RayServiceSpec) else "RayCluster"


def _require_room_for_a_suffix(name: str, origin: FieldPath) -> None:
    if len(name) > _MAX_SUFFIXED_NAME_LENGTH:
        message = (
            f"The name has {len(name)} characters, and can have {_MAX_SUFFIXED_NAME_LENGTH}: "
            "upgrade: sideBySide and a server for fault tolerance add a suffix to it."
        )
        raise SpecError([Problem(origin, message, "Shorten it.")])


def _cluster(spec: RayWorkloadSpec, pods: WorkloadPods) -> Manifest:
    body = _cluster_body(spec, pods)
    marked = body | {"spec": marked_cluster(body.get("spec"))}
    if is_side_by_side_cluster(spec):
        marked = named_by_revision(marked, pods.name, _name_revision(spec, pods))
    return Manifest(marked, pods.origin, (*_GANG_FIELDS, _TOLERANCE_FIELD))


def _cluster_body(spec: RayWorkloadSpec, pods: WorkloadPods) -> Data:
    # Without Recreate, an edit reaches only future pods, and Ray versions mix.
    cluster = {"upgradeStrategy": {"type": "Recreate"}, **ray_cluster_spec(spec, pods)}
    return _ray_object(spec, pods, cluster)


def _name_revision(spec: RayWorkloadSpec, pods: WorkloadPods) -> str:
    """The name is in the URN, so it cannot wait for the edition of the pod defaults to be known."""
    first = replace(pods, platform=replace(pods.platform, pod_defaults=0))
    chosen = [] if spec.pod_defaults is None else [spec.pod_defaults]
    pods_revision = cluster_revision(_cluster_body(spec, first).get("spec"))
    return revision_of([pods_revision, _gang_labels(pods), *chosen])


def _service(spec: RayServiceSpec, pods: WorkloadPods) -> Manifest:
    recreates = spec.upgrade == "recreate"
    body = _ray_object(
        spec,
        pods,
        {
            "upgradeStrategy": upgrade_strategy(spec),
            "serveConfigV2": serve_config(spec),
            "rayClusterConfig": ray_cluster_spec(spec, pods),
        },
    )
    if isinstance(service := body.get("spec"), dict) and "rayClusterConfig" in service:
        # Earlier editions have the sizes in their hash, and no deploy reaches a placed copy.
        is_resized = pods.defaults >= 2 and not spec.placement
        cluster = marked_service_cluster(
            service["rayClusterConfig"], _gang_labels(pods), with_sizes=not is_resized
        )
        body["spec"] = service | {"rayClusterConfig": cluster}
    return Manifest(body, pods.origin, (_SERVICE_REVISION_FIELD,) if recreates else ())


def _job(spec: RayJobSpec, pods: WorkloadPods) -> Manifest:
    kueue = pods.platform.kueue
    if problems := list(spec.unqueued_runs(kueue.local_queues if kueue else ())):
        raise SpecError(problem.under(*pods.origin) for problem in problems)
    runtime_env = spec.runtime_env.in_ray_spelling()
    custom = {name: n if n % 1 else int(n) for name, n in spec.driver.resources.items()}
    mode = _MODES.get(spec.submit_from or "", "HTTPMode")
    job = present(
        entrypoint=None if spec.submit_from == "client" else spec.entrypoint,
        jobId=spec.job_id,
        entrypointNumCpus=spec.driver.cpu,
        entrypointNumGpus=spec.driver.gpu,
        entrypointResources=json.dumps(custom, sort_keys=True) if custom else None,
        runtimeEnvYAML=to_yaml(runtime_env) if runtime_env else None,
        submissionMode="K8sJobMode" if spec.has_submitter_pod else mode,
        activeDeadlineSeconds=spec.deadline_seconds,
        backoffLimit=spec.retries,
    )
    if spec.ray_cluster:
        job |= on_standing_cluster(spec.ray_cluster, pods.platform)
    else:
        job |= present(
            shutdownAfterJobFinishes=spec.teardown and not spec.deletion_rules,
            deletionStrategy=present(deletionRules=deepcopy(spec.deletion_rules)),
            ttlSecondsAfterFinished=spec.teardown_after_seconds or None,
            submitterPodTemplate=_submitter(spec, pods) if spec.has_submitter_pod else None,
            rayClusterSpec=ray_cluster_spec(spec, pods),
        )
    if spec.schedule:
        cron_job = present(schedule=spec.schedule, timeZone=spec.time_zone, jobTemplate=job)
        return Manifest(_ray_object(spec, pods, cron_job), pods.origin)
    # KubeRay ignores edits to a job that has started.
    anew = run_anew_on_edit(_ray_object(spec, pods, job), pods.origin, *_GANG_FIELDS)
    return as_written(anew, pods)


def _submitter(spec: RayJobSpec, pods: WorkloadPods) -> Data:
    """KubeRay's default has no pull secret, placement, or labels for the network policy."""
    head = spec.placed_head
    like_head = {name: getattr(head, name) for name in _PLACEMENT}
    pod = PodSpec(**like_head, cpu="500m", memory="1Gi")
    image = image_for(head if head.image else pod, spec, pods)
    container = {"name": "ray-job-submitter", "image": image}
    template = pods.template(pod, container, with_stores=False, is_coordinator=True)
    template["spec"]["restartPolicy"] = "Never"
    return template


def _gang_labels(pods: WorkloadPods) -> Data:
    if pods.platform.has_kueue_alone:
        return {}
    labels = {QUEUE_LABEL: pods.spec.queue, RAY_PRIORITY_LABEL: pods.spec.priority_class}
    if pods.kind == "RayCronJob" and pods.spec.queue != "default":
        labels[QUEUE_LABEL] = None  # Its queue is only Kueue's.
    if limit := pods.spec.topology:
        labels[TOPOLOGY_MODE_LABEL] = limit.mode
        labels[TOPOLOGY_TIER_LABEL] = str(limit.highest_tier) if limit.highest_tier else None
    return present(**labels)


def _annotations(spec: RayWorkloadSpec) -> Data:
    # The list of worker groups has one owner, and it passes to whoever writes it: the autoscaler
    # when it scales, the operator when it adds a finalizer. Every later edit would conflict.
    annotations = dict(sorted(spec.annotations.items())) | FORCE_APPLY
    if spec.fault_tolerance and isinstance(spec, RayClusterSpec):
        # A foreground delete first removes the ServiceAccount of the Job that cleans Redis.
        annotations[_DELETION_POLICY] = "background"
    if spec.demands:
        # On the object, so that policy packs and checks of rendered YAML see them too.
        demands = {
            name: demand.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            for name, demand in spec.demands.items()
        }
        annotations[DEMANDS_ANNOTATION] = json.dumps(demands, sort_keys=True)
    return annotations


def _ray_object(spec: RayWorkloadSpec, pods: WorkloadPods, content: Data) -> Data:
    body = kubernetes_object(
        "ray.io/v1",
        pods.kind,
        pods.name,
        spec.namespace,
        labels=spec.labels | _gang_labels(pods),
        annotations=_annotations(spec),
        spec=content,
    )
    return finished_workload(body, pods)
