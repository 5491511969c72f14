"""An adopted workload: rendered as any other, and then rid of all that its entry does not state."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeVar

import yaml

from rayfleet.conventions.labels import (
    DO_NOT_DISRUPT,
    KUEUE_QUEUE_LABEL,
    PREEMPTABLE,
    QUEUE_LABEL,
    SAFE_TO_EVICT,
    WORKLOAD_LABEL,
)
from rayfleet.render.adopted.ownership import as_adopted, with_ownership
from rayfleet.render.adopted.spelling import in_order, omitting
from rayfleet.render.bundle import Data, WorkloadObjects
from rayfleet.render.containers import named_ports
from rayfleet.render.objects import REVISION_ANNOTATION
from rayfleet.render.platform import Platform
from rayfleet.render.pod_settings import with_own_placement, with_workload_settings
from rayfleet.render.pod_specs import containers, map_at, ray_cluster_in
from rayfleet.render.pods import KIND_LABEL
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.base import Spec
from rayfleet.spec.containers import ContainerSpec
from rayfleet.spec.ray.cluster import AutoscalingSpec, RayWorkloadSpec
from rayfleet.spec.ray.groups import RayNodeSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.workload import PodSpec, WorkloadSpec

Workload = TypeVar("Workload", bound=WorkloadSpec)

# Each names the rendered fields that have a default, with the key that states them.
_RAY_JOB = {
    "submissionMode": "submit_from",
    "backoffLimit": "retries",
    "shutdownAfterJobFinishes": "teardown",
}
_AUTOSCALER = {
    "version": "version",
    "idleTimeoutSeconds": "idle_timeout_seconds",
    "upscalingMode": "upscaling_mode",
}
_VOLCANO_JOB = {"queue": "queue", "maxRetry": "max_retry", "policies": "policies"}
_MARKED = {
    "RayJob": "spec",
    "Job": "spec",
    "RayService": "spec.rayClusterConfig",
    "RayCluster": "spec.gcsFaultToleranceOptions",
}


def owned_workload(
    render: Callable[[Workload, Platform], WorkloadObjects], spec: Workload, platform: Platform
) -> WorkloadObjects:
    """The objects of a workload that is adopted or handed back. `render` gives any other's."""
    own = spec.model_copy(update={"adopted": False, "hand_back": False})
    if spec.adopted:
        bare = Platform(platform.pools, stores=platform.stores, region=platform.region)
        objects = render(own.model_copy(update={"patch": {}}), bare)
        labels = objects.workload.body["metadata"]["labels"]
        if platform.kueue and platform.has_kueue_alone and (queue := labels.pop(QUEUE_LABEL, None)):
            labels[KUEUE_QUEUE_LABEL] = platform.kueue.local_queues.get(queue, queue)
        objects = _adopted(objects, spec)
    else:
        objects = render(own, platform)
    if not spec.hand_back:
        return objects
    *prerequisites, workload = (with_ownership(manifest, spec) for manifest in objects)
    return WorkloadObjects(prerequisites, workload)


def _adopted(objects: WorkloadObjects, spec: WorkloadSpec) -> WorkloadObjects:
    manifest, body = objects.workload, deepcopy(objects.workload.body)
    if isinstance(spec, VolcanoJobSpec):
        _strip_volcano_job(body["spec"], spec)
    elif isinstance(spec, RayWorkloadSpec):
        _strip_ray(body, spec)
    fixed = tuple(_in_place_of_a_mark(path, manifest.kind) for path in manifest.replace_on)
    manifest = replace(manifest, body=body | omitting({"spec": body["spec"]}, spec.omit))
    manifest = as_adopted(replace(manifest, replace_on=fixed), spec, spec.patch)
    ordered = replace(manifest, body=in_order(manifest.body, spec.list_order))
    return replace(objects, workload=ordered)


def _in_place_of_a_mark(path: str, kind: str) -> str:
    """The field that a replacing annotation stands for, since an adopted object has none."""
    return _MARKED[kind] if "metadata.annotations" in path else path


def _strip_ray(body: Data, spec: RayWorkloadSpec) -> None:
    cluster = ray_cluster_in(body)
    if isinstance(spec, RayJobSpec):
        job = body["spec"].get("jobTemplate", body["spec"])
        _drop_unstated(job, spec, _RAY_JOB)
        job.pop("submitterPodTemplate", None)
    else:
        _drop_unstated(body["spec"], spec, {"upgradeStrategy": "upgrade"})
    if isinstance(spec, RayServiceSpec):
        body["spec"]["serveConfigV2"] = _serve_config(body["spec"]["serveConfigV2"], spec)
    if options := cluster.get("autoscalerOptions"):
        settings = spec.autoscaling or AutoscalingSpec()
        _drop_unstated(options, settings, _AUTOSCALER)
        _strip_sizes(options, settings)
        _drop_empty(cluster, "autoscalerOptions")
    if head := cluster.get("headGroupSpec"):
        _drop_unstated(head, spec.head, {"serviceType": "service_type"})
        main = head["template"]["spec"]["containers"][0]
        main["ports"] = named_ports(dict(sorted(spec.head.ports.items())))
        _drop_empty(main, "ports")
        _strip_group(head, spec.head, spec)
    for rendered in cluster.get("workerGroupSpecs", ()):
        group = spec.workers[rendered["groupName"]]
        if "replicas" not in rendered or group.initial_replicas is not None:
            _drop_unstated(rendered, group, {"minReplicas": "min"})
        _strip_group(rendered, group, spec)


def _serve_config(text: str, spec: RayServiceSpec) -> str:
    config = yaml.safe_load(text)
    for application in config.get("applications", ()):
        if stated := spec.applications.get(application.get("name")):
            _drop_unstated(application, stated, {"route_prefix": "route_prefix"})
    return to_yaml(in_order(config, spec.list_order))


def _strip_group(rendered: Data, group: RayNodeSpec, spec: RayWorkloadSpec) -> None:
    if not rendered["rayStartParams"]:
        _drop_unstated(rendered, group, {"rayStartParams": "ray_start_params"})
    _strip_template(rendered["template"], group, spec)


def _strip_volcano_job(job: Data, spec: VolcanoJobSpec) -> None:
    _drop_unstated(job, spec, _VOLCANO_JOB)
    for rendered in job["tasks"]:
        task, pod = spec.tasks[rendered["name"]], rendered["template"]["spec"]
        del rendered["maxRetry"]
        _drop_unstated(rendered, task, {"minAvailable": "min_available"})
        _drop_unstated(pod, task, {"restartPolicy": "restart_policy"})
        if task.gpu and not task.shared_memory and "/dev/shm" not in spec.mounts | task.mounts:
            for owner, key in ((pod, "volumes"), (pod["containers"][0], "volumeMounts")):
                owner[key] = [item for item in owner[key] if item["name"] != "shared-memory"]
                _drop_empty(owner, key)
        _strip_template(rendered["template"], task, spec)


def _strip_template(template: Data, own: PodSpec, spec: WorkloadSpec) -> None:
    pod = with_workload_settings(own, spec, is_helper=False)
    metadata, rendered = template["metadata"], template["spec"]
    marks = {REVISION_ANNOTATION, SAFE_TO_EVICT, *([] if spec.qos else [PREEMPTABLE])}
    marks.add(DO_NOT_DISRUPT)
    for key in marks - pod.annotations.keys():
        metadata["annotations"].pop(key, None)
    for key in () if spec.qos else {KIND_LABEL, WORKLOAD_LABEL} - spec.labels.keys():
        del metadata["labels"][key]
    _drop_empty(metadata, "labels", "annotations")
    _drop_empty(template, "metadata")
    rendered.pop("automountServiceAccountToken", None)
    map_at(rendered, "securityContext").pop("seccompProfile", None)
    if not (pod.pool_names or spec.qos):
        rendered |= {"tolerations": [], "affinity": {}} | with_own_placement({}, pod, ())
    _drop_empty(rendered, "securityContext", "tolerations", "affinity", "nodeSelector")
    main, *others = containers(template)
    _strip_container(main, own, pod.security_context)
    for container in others:
        if stated := (pod.sidecars | pod.init_containers).get(container["name"]):
            _strip_container(container, stated, stated.security_context)


def _strip_container(container: Data, spec: ContainerSpec, security_context: Data) -> None:
    container["securityContext"] = deepcopy(security_context)
    _drop_empty(container, "securityContext")
    _strip_sizes(container, spec, spec.requests)


def _strip_sizes(owner: Data, spec: Spec, requests: Mapping[str, str] | None = None) -> None:
    resources = map_at(owner, "resources")
    for name in {"cpu", "memory"} - spec.model_fields_set:
        map_at(resources, "limits").pop(name, None)
        if name not in (requests or ()):
            map_at(resources, "requests").pop(name, None)
    _drop_empty(resources, "requests", "limits")
    _drop_empty(owner, "resources")


def _drop_unstated(rendered: Data, spec: Spec, fields: Mapping[str, str]) -> None:
    for field, key in fields.items():
        if key not in spec.model_fields_set:
            rendered.pop(field, None)


def _drop_empty(owner: dict[str, Any], *keys: str) -> None:
    for key in keys:
        if not owner.get(key):
            owner.pop(key, None)
