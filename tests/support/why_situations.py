"""Workloads that are each stuck for one reason, side by side on the sandbox's 16 GPUs."""

from dataclasses import dataclass

from tests.support.teams import MIG, named, on_gpus, ray, template, volcano

SMALL = {"resources": {"limits": {"cpu": "100m", "memory": "100Mi"}}}
TYPE = "node.kubernetes.io/instance-type"
PLATFORM = {
    "volcano": {
        "operator": {"install": False, "manageConfig": True},
        "queues": {
            "wide": {"deserved": {"gpu": 8}},
            "pair": {"capability": {"gpu": 2}},
            "single": {"capability": {"gpu": 1}},
            "closed": {},
            "gone": {},
            "speech": {"deserved": {"gpu": 8}},
        },
    },
    "ray": {"operator": {"install": False}},
    "teams": {
        "vision": {
            "queues": ["wide", "pair", "single", "closed", "gone"],
            "members": {"users": ["system:serviceaccount:default:asker"]},
        },
        "speech": {
            "queues": ["speech"],
            "members": {"users": ["system:serviceaccount:default:asker-of-speech"]},
        },
    },
}


@dataclass(frozen=True)
class Situation:
    body: dict
    state: str
    words: tuple[str, ...]


def small(**settings):
    return template(container=SMALL | settings.pop("container", {}), **settings)


def job(task, queue="wide", **settings):
    return volcano(queue=queue, task=task, **settings)


def cluster(kind="RayCluster", queue="wide", worker=None, head=None, **settings):
    return ray(kind, queue, worker or small(), head=head or small(), **settings)


def edited(body, *path, **changes):
    part = body["spec"]
    for key in path:
        part = part[key]
    part.update(changes)
    return body


def exits(code, **settings):
    annotations = {"rayfleet.sandbox/exit-code": str(code), "rayfleet.sandbox/run-for": "2s"}
    return small(metadata={"annotations": annotations}, restartPolicy="Never", **settings)


def with_claim(name):
    return small(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])


def _two_tasks():
    body = job(small(), minAvailable=2)
    later = {"name": "later", "replicas": 1, "template": small(), "dependsOn": {"name": ["main"]}}
    body["spec"]["tasks"].append(later)
    return body


_BESIDE_NOBODY = {
    "podAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {
                "topologyKey": "kubernetes.io/hostname",
                "labelSelector": {"matchLabels": {"app": "nobody"}},
            }
        ]
    }
}
_TWO_GPUS_EACH = """
applications:
- name: a
  import_path: main:app
  deployments: [{name: Scorer, num_replicas: 1, ray_actor_options: {num_gpus: 2}}]
"""
_ABORTS = [{"event": "PodFailed", "action": "AbortJob"}]

_TABLE = {
    "holder": (job(on_gpus(2), "pair"), "running"),
    "behind": (
        cluster("RayJob", "pair", on_gpus(1)),
        "queue-full",
        "needs 1 nvidia.com/gpu; the capability of queue pair is 2",
        "and 2 are held: 2 by Job holder",
        "Raise the capability of queue pair to 3",
    ),
    "over": (
        job(on_gpus(2), "pair", replicas=2),
        "queue-too-small",
        r"needs 4 nvidia.com/gpu at once \(2 x 2 for task main\)",
        "the capability of queue pair is 2",
    ),
    "too-wide": (
        job(on_gpus(4), replicas=5),
        "gang-too-large",
        r"needs 20 nvidia.com/gpu at once .* at most 16 on pool gpu \(4 x g6.12xlarge\)",
        "Raise the max of pool gpu to 5",
    ),
    "too-big": (
        cluster(worker=on_gpus(8)),
        "pod-too-large",
        "worker group gpu requests 8 nvidia.com/gpu.* at most 4 nvidia.com/gpu",
    ),
    "no-image": (
        cluster(head=small(container={"image": "missing.invalid/ray:1"})),
        "image",
        "missing.invalid/ray:1",
    ),
    "intolerant": (
        job(small(nodeSelector={TYPE: "g6.12xlarge"})),
        "taint",
        "no toleration for the taint nvidia.com/gpu",
    ),
    "unheard": (cluster("RayJob"), "unknown", "does not know why", "Not read: .*Ray's tasks"),
    "mistyped": (
        job(small(nodeSelector={TYPE: "g6.12xlarg"})),
        "selector",
        "g6.12xlarg,.* Nodes have .* = g6.12xlarge, m7i.xlarge",
    ),
    "unlabelled": (job(small(nodeSelector={"disk": "ssd"})), "selector", "disk=ssd"),
    "sliced": (job(template({MIG: 1})), "resource-not-offered", f"{MIG}, which no node offers"),
    "unbound": (job(with_claim("unbound")), "claim", "PersistentVolumeClaim unbound is Pending"),
    "no-claim": (job(with_claim("absent")), "missing-reference", '"absent" not found'),
    "no-account": (
        cluster(head=small(serviceAccountName="absent")),
        "pod-refused",
        '"absent" not found',
    ),
    "invalid": (
        edited(cluster(), "workerGroupSpecs", 0, minReplicas=3),
        "invalid-spec",
        "minReplicas 3 greater than maxReplicas 1",
    ),
    "paused": (edited(cluster(), suspend=True), "suspended", "Set suspend to false"),
    "homeless": (
        cluster("RayJob")
        | {"spec": {"entrypoint": "a", "clusterSelector": {"ray.io/cluster": "nil"}}},
        "no-cluster",
        "no RayCluster nil",
    ),
    "exits": (job(exits(3), maxRetry=1), "crash", "main exited with code 3"),
    "dying": (cluster(head=exits(127)), "crash", "exited with code 127", "not in the image"),
    "aborted": (job(exits(1), policies=_ABORTS), "crash", "main exited with code 1"),
    "done": (job(exits(0)), "succeeded"),
    "late": (
        cluster("RayJob", activeDeadlineSeconds=1),
        "deadline",
        "Raise its activeDeadlineSeconds",
    ),
    "gated": (job(small(schedulingGates=[{"name": "example.com/go"}])), "gated", "example.com/go"),
    "misaddressed": (job(small(schedulerName="nobody")), "no-controller", "scheduler nobody"),
    "lonely": (job(small(affinity=_BESIDE_NOBODY)), "constraint", "match pod affinity rules"),
    "deadlocked": (_two_tasks(), "dependency", "Task later gets its pods only when"),
    "shut-out": (cluster(queue="closed"), "queue-closed", "ueue closed is Closed"),
    "queueless": (cluster(queue="gone"), "no-queue", "no queue gone"),
    "greedy": (
        edited(cluster("RayService", worker=on_gpus(1)), serveConfigV2=_TWO_GPUS_EACH),
        "demand-too-large",
        "Scorer asks for num_gpus 2 .* the largest Ray pod offers 1 GPU",
    ),
    "nightly": (cluster("RayCronJob"), "scheduled", "Its schedule is 0 3"),
    "weekly": (volcano("CronJob", "wide", small()), "scheduled", "no run to explain"),
    "fine": (cluster(), "ready"),
}
SITUATIONS = {
    name: Situation(named(name, body), state, tuple(words))
    for name, (body, state, *words) in _TABLE.items()
}
IN_CI = list(SITUATIONS)[:8]
