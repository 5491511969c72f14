"""Gives a RayJob its command, its folder, and a submitter pod that needs no client.

KubeRay's own submitter would pass the command through a second shell, and cannot upload a folder.
Ours runs `submitter.py`, and its log is the job's, also after the cluster has gone.
"""

import base64
import json
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass
from importlib.resources import files

import yaml

from rayfleet.conventions.labels import (
    KUEUE_QUEUE_LABEL,
    PREEMPTABLE,
    QUEUE_LABEL,
    TOPOLOGY_MODE_LABEL,
)
from rayfleet.errors import InputError
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.containers import literal
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.placement import placement
from rayfleet.render.pod_specs import map_at, pod_templates
from rayfleet.render.submit.request import Package, Request
from rayfleet.render.submit.sizing import takes_plain_pods
from rayfleet.render.teams.names import VISIBLE_DEVICES
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.workload import PodSpec

SUBMITTED_LABEL = "rayfleet.io/submitted"
USER_ANNOTATION = "rayfleet.io/submitted-by"
KEEP_ANNOTATION = "rayfleet.io/keep-seconds"
KEPT_UNTIL_LABEL = "rayfleet.io/kept-until"
"""The earliest time at which it can expire, so that a sweep's submits need not list each other."""

_PACKAGE_FOLDER, _PACKAGE_FILE = "/rayfleet", "folder.zip"
_PLACEMENT = ("nodeSelector", "tolerations", "affinity")
_FROM_HEAD_POD = (*_PLACEMENT, "priorityClassName", "imagePullSecrets", "securityContext")
_FROM_HEAD_CONTAINER = ("image", "imagePullPolicy", "securityContext")
_SUBMITTER_SIZE = {
    "requests": {"cpu": "100m", "memory": "256Mi"},
    "limits": {"cpu": "1", "memory": "512Mi"},
}


@dataclass(frozen=True)
class SubmittedJob:
    job: Data
    prerequisites: Sequence[Data]
    """The job comes to own them, so they go when it does."""


def submitted_job(
    base: Data, prerequisites: Sequence[Data], request: Request, nodes: Collection[NodeShape]
) -> SubmittedJob:
    job, namespace = deepcopy(base), base["metadata"]["namespace"]
    spec, metadata, secrets = job["spec"], job["metadata"], []
    entrypoint = request.entrypoint or spec.get("entrypoint")
    if not entrypoint:
        raise InputError("The job that is copied has no entrypoint. Give a command after --.")
    runtime_env = request.runtime_env(yaml.safe_load(spec.get("runtimeEnvYAML", "")) or {})
    if request.env:
        values = {name: value.encode() for name, value in request.env.items()}
        secrets.append(_secret(f"{request.name}-variables", namespace, values))
        _add_variables(spec["rayClusterSpec"], secrets[-1])
    submitter = _submitter(job, _order(spec, entrypoint, runtime_env, request), nodes)
    if request.package and request.package.is_carried:
        secrets.append(_carrying(submitter, request.package, namespace))
    job["spec"] = spec | present(
        entrypoint=entrypoint,
        runtimeEnvYAML=to_yaml(runtime_env) if runtime_env else None,
        submissionMode="K8sJobMode",
        submitterPodTemplate=submitter,
        activeDeadlineSeconds=request.deadline_seconds,
        preRunningDeadlineSeconds=request.start_seconds,
    )
    for owner in (job, *pod_templates(job)):
        owner.setdefault("metadata", {}).setdefault("labels", {})[SUBMITTED_LABEL] = "true"
    metadata["labels"][KEPT_UNTIL_LABEL] = str(request.time + request.keep_seconds)
    metadata["annotations"] = {
        key: value
        for key, value in metadata.get("annotations", {}).items()
        if not key.startswith("pulumi.com/")
    } | present(**{USER_ANNOTATION: request.user, KEEP_ANNOTATION: str(request.keep_seconds)})
    return SubmittedJob(job, [*prerequisites, *secrets])


def without_kueue(metadata: Data) -> Data:
    return metadata | {
        part: {k: v for k, v in metadata[part].items() if not k.startswith("kueue.x-k8s.io/")}
        for part in ("labels", "annotations")
        if part in metadata
    }


def queue_of(job: Data) -> str | None:
    labels = map_at(job, "metadata", "labels")
    return labels.get(QUEUE_LABEL) or labels.get(KUEUE_QUEUE_LABEL) or None


def _order(spec: Data, entrypoint: str, runtime_env: Data, request: Request) -> Data:
    """What `submitter.py` reads."""
    body = present(
        entrypoint=entrypoint,
        runtime_env=runtime_env,
        metadata=spec.get("metadata"),
        entrypoint_num_cpus=spec.get("entrypointNumCpus"),
        entrypoint_num_gpus=spec.get("entrypointNumGpus"),
        entrypoint_resources=json.loads(spec.get("entrypointResources") or "{}"),
    )
    return present(
        body=body,
        package=request.package and request.package.api_path,
        file=f"{_PACKAGE_FOLDER}/{_PACKAGE_FILE}",
        upload_seconds=request.upload_seconds,
    )


def _submitter(job: Data, order: Data, nodes: Collection[NodeShape]) -> Data:
    """After the head, whose labels the network policy admits and whose image is there."""
    head = deepcopy(job["spec"]["rayClusterSpec"]["headGroupSpec"]["template"])
    ray, metadata = head["spec"]["containers"][0], without_kueue(map_at(head, "metadata"))
    pod = {key: head["spec"][key] for key in _FROM_HEAD_POD if key in head["spec"]}
    # A GPU node is removed soon after the job, and this pod's log would go with it.
    has_gpus = any("/" in name for name in map_at(ray, "resources", "limits"))
    is_bound = TOPOLOGY_MODE_LABEL in job["metadata"]["labels"]
    if has_gpus and not is_bound and any(map(takes_plain_pods, nodes)):
        pod = {key: value for key, value in pod.items() if key not in _PLACEMENT}
        pod |= placement(PodSpec(), None, nodes)
    script = (files(__package__) / "submitter.py").read_text(encoding="utf-8")
    container = {key: ray[key] for key in _FROM_HEAD_CONTAINER if key in ray} | {
        "name": "ray-job-submitter",
        "command": ["python", "-c", literal(script)],
        "env": [
            {"name": VISIBLE_DEVICES, "value": "void"},
            {"name": "RAYFLEET_ORDER", "value": literal(json.dumps(order, default=str))},
        ],
        "resources": deepcopy(_SUBMITTER_SIZE),
    }
    own = {"containers": [container], "restartPolicy": "Never"}
    return {
        "metadata": present(
            labels=metadata.get("labels"),
            annotations=map_at(metadata, "annotations") | {PREEMPTABLE: "false"},
        ),
        "spec": pod | own | {"automountServiceAccountToken": False},
    }


def _carrying(submitter: Data, package: Package, namespace: str) -> Data:
    """The folder's Secret. It is named by its content, so the jobs of a sweep share one."""
    name = f"folder-{package.digest}"
    # Optional: without it the submitter gives up, where a pod that cannot start would hold GPUs.
    volume = {"name": "folder", "secret": {"secretName": name, "optional": True}}
    submitter["spec"]["volumes"] = [volume]
    mount = {"name": "folder", "mountPath": _PACKAGE_FOLDER, "readOnly": True}
    submitter["spec"]["containers"][0]["volumeMounts"] = [mount]
    return _secret(name, namespace, {_PACKAGE_FILE: package.data})


def _secret(name: str, namespace: str, values: dict[str, bytes]) -> Data:
    data = {key: base64.b64encode(value).decode() for key, value in values.items()}
    return kubernetes_object("v1", "Secret", name, namespace, data=data)


def _add_variables(cluster: Data, secret: Data) -> None:
    for template in pod_templates(cluster):
        ray = template["spec"]["containers"][0]
        ray["env"] = [one for one in ray.get("env", ()) if one["name"] not in secret["data"]]
        for key in secret["data"]:
            source = {"secretKeyRef": {"name": secret["metadata"]["name"], "key": key}}
            ray["env"].append({"name": key, "valueFrom": source})
