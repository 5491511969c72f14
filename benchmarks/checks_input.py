"""Seeded manifests for timing the checks: nodes, queues, and Ray and Volcano workloads."""

import random
from collections.abc import Iterator
from typing import Any

import yaml

Data = dict[str, Any]

_QUEUES = 10
_SERVE_CONFIG = """\
applications:
  - name: {name}
    import_path: model:app
    route_prefix: /
    deployments:
      - name: Model
        num_replicas: 1
        ray_actor_options: {{num_cpus: 1, num_gpus: 1}}
"""


def manifests(count: int) -> str:
    return as_text([*platform(), *workloads(count)])


def as_text(objects: list[Data]) -> str:
    return yaml.dump_all(objects, Dumper=yaml.CSafeDumper, sort_keys=False)


def workloads(count: int) -> list[Data]:
    chooser = random.Random(0)
    makers = (_ray_cluster, _ray_job, _ray_service, _volcano_job)
    return [makers[n % 4](n, chooser) for n in range(count)]


def platform() -> Iterator[Data]:
    for index in range(20):
        gpus = 8 * (index >= 4)
        taints = [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}] if gpus else []
        allocatable = {"cpu": "96", "memory": "768Gi", "pods": "110", "nvidia.com/gpu": str(gpus)}
        yield {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": f"node-{index}", "labels": {"pool": "gpu" if gpus else "cpu"}},
            "spec": {"taints": taints},
            "status": {"allocatable": allocatable},
        }
    for index in range(_QUEUES):
        yield {
            "apiVersion": "scheduling.volcano.sh/v1beta1",
            "kind": "Queue",
            "metadata": {"name": f"team-{index}"},
            "spec": {"capability": {"nvidia.com/gpu": "96"}},
        }


def _object(api_version: str, kind: str, number: int, spec: Data) -> Data:
    team = f"team-{number % _QUEUES}"
    labels = {"volcano.sh/queue-name": team} if api_version.startswith("ray") else {}
    metadata = {"name": f"work-{number}", "namespace": team, "labels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def _template(chooser: random.Random, gpus: int = 0, **pod: Any) -> Data:
    size = {"cpu": str(chooser.randint(2, 16)), "memory": f"{chooser.randint(8, 96)}Gi"}
    if gpus:
        size["nvidia.com/gpu"] = str(gpus)
        pod["tolerations"] = [{"key": "nvidia.com/gpu", "operator": "Exists"}]
    container = {
        "name": "main",
        "image": f"rayproject/ray:2.58.0-py311{'-gpu' * bool(gpus)}",
        "env": [{"name": "RUN", "value": f"run-{chooser.getrandbits(32):x}"}],
        "resources": {"requests": size, "limits": dict(size)},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    pod["volumes"] = [{"name": "shm", "emptyDir": {"medium": "Memory"}}]
    pod["nodeSelector"] = {"pool": "gpu" if gpus else "cpu"}
    return {"spec": {"containers": [container], **pod}}


def _cluster_spec(chooser: random.Random) -> Data:
    groups = [
        {"groupName": name, "rayStartParams": {}, "template": _template(chooser, gpus)}
        | dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), chooser.randint(1, 6))
        for name, gpus in (("cpu", 0), ("gpu", chooser.choice((1, 2, 4))))
    ]
    head = {"rayStartParams": {"num-cpus": "0"}, "template": _template(chooser)}
    return {"rayVersion": "2.58.0", "headGroupSpec": head, "workerGroupSpecs": groups}


def _ray_cluster(number: int, chooser: random.Random) -> Data:
    return _object("ray.io/v1", "RayCluster", number, _cluster_spec(chooser))


def _ray_job(number: int, chooser: random.Random) -> Data:
    spec = {
        "entrypoint": f"python train.py --seed {number}",
        "runtimeEnvYAML": f"env_vars:\n  SEED: '{number}'\n",
        "shutdownAfterJobFinishes": True,
        "activeDeadlineSeconds": 86400,
        "rayClusterSpec": _cluster_spec(chooser),
    }
    return _object("ray.io/v1", "RayJob", number, spec)


def _ray_service(number: int, chooser: random.Random) -> Data:
    cluster = _cluster_spec(chooser)
    ports = {"gcs-server": 6379, "dashboard": 8265, "serve": 8000}
    cluster["headGroupSpec"]["template"]["spec"]["containers"][0]["ports"] = [
        {"name": name, "containerPort": port} for name, port in ports.items()
    ]
    spec = {"serveConfigV2": _SERVE_CONFIG.format(name=f"m{number}"), "rayClusterConfig": cluster}
    return _object("ray.io/v1", "RayService", number, spec)


def _volcano_job(number: int, chooser: random.Random) -> Data:
    workers = chooser.randint(1, 8)
    tasks = [
        {
            "name": name,
            "replicas": count,
            "template": _template(chooser, gpus, restartPolicy="Never"),
        }
        for name, count, gpus in (("master", 1, 0), ("worker", workers, chooser.choice((1, 8))))
    ]
    spec = {
        "schedulerName": "volcano",
        "queue": f"team-{number % _QUEUES}",
        "minAvailable": workers + 1,
        "tasks": tasks,
    }
    return _object("batch.volcano.sh/v1alpha1", "Job", number, spec)
