"""Guesses the keys of a Ray cluster, job or service from its object."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.labels import (
    QUEUE_LABEL,
    RAY_PRIORITY_LABEL,
    TOPOLOGY_MODE_LABEL,
    TOPOLOGY_TIER_LABEL,
)
from rayfleet.importing.pods import (
    env_sources,
    env_value,
    environment,
    hoist,
    plain,
    pod_keys,
    whole,
)
from rayfleet.importing.serve import runtime_env_keys, serve_keys
from rayfleet.render.adopted.meaning import embedded
from rayfleet.render.adopted.stored import NO_MAXIMUM
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at, maps_in, ray_cluster_in
from rayfleet.spec.quantity import format_quantity
from rayfleet.spec.ray.version import VERSION_PLACEHOLDER

_VERSION = re.compile(r"(?<![\d.])2\.\d{1,3}\.\d{1,3}(?!\d)")
_UNVERSIONED = re.compile(r"(.*/)?rayproject/[^{]*")
_PYTHON = re.compile(r"-py3(\d+)")
_SUBMITTERS = {
    "K8sJobMode": "pod",
    "HTTPMode": "operator",
    "SidecarMode": "head",
    "InteractiveMode": "client",
}


def ray_keys(body: Data, pools: Mapping[str, NodeShape]) -> Data:
    cluster, spec = ray_cluster_in(body), map_at(body, "spec")
    scales = cluster.get("enableInTreeAutoscaling") is True
    head = _group(map_at(cluster, "headGroupSpec"), "ray-head", pools)
    head |= present(serviceType=map_at(cluster, "headGroupSpec").get("serviceType"))
    if head.get("numCpus") == 0 and "gpu" not in head:
        del head["numCpus"]
        head["takesWork"] = False
    workers = {
        str(group.get("groupName")): _size(group, scales) | _group(group, "ray-worker", pools)
        for group in maps_in(cluster.get("workerGroupSpecs"))
    }
    keys = _version(cluster, head.get("image"), [head, *workers.values()]) | _labels(body)
    if body["kind"] == "RayService":
        keys |= serve_keys(spec.get("serveConfigV2"))
    elif body["kind"] != "RayCluster":
        keys |= present(schedule=spec.get("schedule"), timeZone=spec.get("timeZone"))
        keys |= _job(map_at(spec, "jobTemplate") or spec)
    strategy = map_at(spec, "upgradeStrategy").get("type")
    keys |= present(upgrade={"Recreate": "recreate", "NewCluster": "sideBySide"}.get(str(strategy)))
    groups = [head, *workers.values()]
    shared = hoist(groups)
    if _UNVERSIONED.fullmatch(image := str(shared.get("image"))):
        # Only a group may have one of Ray's images whose tag is not the version.
        del shared["image"]
        for group in groups:
            group["image"] = image
    return {
        **keys,
        **_cluster_settings(cluster, scales),
        **shared,
        **present(head=head, workers=workers),
    }


def guest_job_keys(body: Data, host: Data) -> Data:
    """For a job that runs on the RayCluster `host`."""
    cluster = ray_keys(host, {})
    inherited: Data = {key: cluster[key] for key in ("version", "python") if key in cluster}
    return {
        "rayCluster": host["metadata"]["name"],
        **inherited,
        **_labels(body),
        **_job(body["spec"]),
    }


def _version(cluster: Data, image: Any, groups: list[Data]) -> Data:
    """Puts `{version}` in the groups' images, so that one edit upgrades them all."""
    tag = ImageRef.parse(image).tag if isinstance(image, str) else ""
    stated = str(cluster.get("rayVersion"))
    found = _VERSION.fullmatch(stated) or _VERSION.search(tag)
    if found is None:
        return {}
    for group in groups:
        name, colon, own = str(group.get("image")).rpartition(":")
        if found[0] in _VERSION.findall(own):
            group["image"] = name + colon + own.replace(found[0], VERSION_PLACEHOLDER, 1)
    python = _PYTHON.search(tag)
    return present(version=found[0], python=python and f"3.{python[1]}")


def _labels(body: Data) -> Data:
    labels = dict(map_at(body, "metadata", "labels"))
    mode, tier = labels.pop(TOPOLOGY_MODE_LABEL, None), labels.pop(TOPOLOGY_TIER_LABEL, None)
    return present(
        queue=labels.pop(QUEUE_LABEL, None),
        priorityClass=labels.pop(RAY_PRIORITY_LABEL, None),
        topology=present(mode=mode, highestTier=whole(tier)),
        labels=labels,
        annotations=map_at(body, "metadata", "annotations"),
    )


def _cluster_settings(cluster: Data, scales: bool) -> Data:
    auth, options = map_at(cluster, "authOptions"), map_at(cluster, "autoscalerOptions")
    redis, limits = (
        map_at(cluster, "gcsFaultToleranceOptions"),
        map_at(options, "resources", "limits"),
    )
    autoscaling = present(
        **{key: options.get(key) for key in ("version", "idleTimeoutSeconds", "upscalingMode")},
        **{key: plain(limits.get(key)) for key in ("cpu", "memory")},
        imagePullPolicy=options.get("imagePullPolicy"),
        env=environment(options),
        envFrom=env_sources(options),
        command=options.get("command"),
        args=options.get("args"),
    ) | {key: options[key] for key in options.keys() & {"securityContext"}}
    tolerance = present(
        redisAddress=redis.get("redisAddress"),
        username=env_value(map_at(redis, "redisUsername")),
        password=env_value(map_at(redis, "redisPassword")),
    )
    by_kubernetes = auth.get("enableK8sTokenAuth")
    return present(
        auth=("kubernetes" if by_kubernetes else "token") if auth.get("mode") == "token" else None,
        tokenSecret=auth.get("secretName"),
        tls=map_at(cluster, "tlsOptions").get("enabled"),
        autoscaling=autoscaling if scales else None,
        faultTolerance=tolerance if "redisAddress" in tolerance else None,
    )


def _size(group: Data, scales: bool) -> Data:
    replicas, least, most = (group.get(key) for key in ("replicas", "minReplicas", "maxReplicas"))
    further = present(**{key: group.get(key) for key in ("numOfHosts", "idleTimeoutSeconds")})
    if scales and (least or 0) != most:
        most = NO_MAXIMUM if most is None else most
        return present(min=least, max=most, initialReplicas=replicas) | further
    count = least or 0 if replicas is None else replicas
    bounds = {} if count == least == most or scales else {"bounds": present(min=least, max=most)}
    return {"replicas": count, **bounds, **further}


def _group(group: Data, usual_name: str, pools: Mapping[str, NodeShape]) -> Data:
    params, resources = dict(map_at(group, "rayStartParams")), dict(map_at(group, "resources"))
    store = whole(params.pop("object-store-memory", None))
    with suppress(ValueError, TypeError, AttributeError):
        (text,) = shlex.split(params.get("resources", ""))
        resources |= json.loads(text)
    params.pop("resources", None)
    keys = pod_keys(map_at(group, "template"), usual_name, pools) | present(
        numCpus=whole(params.pop("num-cpus", resources.pop("CPU", None))),
        numGpus=whole(params.pop("num-gpus", resources.pop("GPU", None))),
        objectStoreMemory=store and format_quantity("memory", store),
        resources={name: whole(amount) for name, amount in resources.items()},
        labels=map_at(group, "labels"),
    )
    is_implied = not params and {"numCpus", "numGpus", "objectStoreMemory"} & keys.keys()
    return keys | (
        {"rayStartParams": params} if "rayStartParams" in group and not is_implied else {}
    )


def _job(job: Data) -> Data:
    runtime_env, resources = job.get("runtimeEnvYAML"), job.get("entrypointResources")
    return present(
        entrypoint=job.get("entrypoint"),
        jobId=job.get("jobId"),
        runtimeEnv=runtime_env_keys(embedded(runtime_env) if isinstance(runtime_env, str) else {}),
        driver=present(
            cpu=job.get("entrypointNumCpus"),
            gpu=job.get("entrypointNumGpus"),
            resources=embedded(resources) if isinstance(resources, str) else None,
        ),
        submitFrom=_SUBMITTERS.get(str(job.get("submissionMode"))),
        deadlineSeconds=job.get("activeDeadlineSeconds"),
        retries=job.get("backoffLimit"),
        teardown=job.get("shutdownAfterJobFinishes"),
        teardownAfterSeconds=job.get("ttlSecondsAfterFinished"),
        deletionRules=map_at(job, "deletionStrategy").get("deletionRules"),
    )
