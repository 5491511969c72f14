"""The sound manifests, and the cluster around one of them.

Names that must be unique in a cluster hold TAG, which each trial replaces with its own. A trial
has a namespace and two tainted nodes to itself, so trials run side by side and do not compete.
"""

import json
from functools import cache
from pathlib import Path

import yaml

TAG = "x0000"
CLUSTER_WIDE = {
    *("Namespace", "Node", "PriorityClass", "PersistentVolume", "Queue", "NodePool"),
    *("EC2NodeClass", "ResourceFlavor", "Cohort", "ClusterQueue", "WorkloadPriorityClass"),
}
UNDER_KUEUE = {"queued": "true"}
_READY = {"type": "Ready", "status": "True"}
SCHEDULER_CONFIG = """\
actions: allocate, backfill, reclaim
tiers:
  - plugins: [{name: priority}, {name: gang}, {name: conformance}]
  - plugins: [{name: predicates}, {name: capacity, enableHierarchy: true}, {name: nodeorder}]
"""


@cache
def seeds():
    files = sorted(Path(__file__).with_name("seeds").glob("*.yaml"))
    return {file.stem: list(yaml.safe_load_all(file.read_text())) for file in files}


def _object(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def _node(name, resources, labels, taints=()):
    node = _object("Node", name, spec={"taints": [*taints]})
    usual = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    node["metadata"]["labels"] = usual | labels
    return node | {
        "status": {"allocatable": resources, "capacity": resources, "conditions": [_READY]}
    }


def shared_objects():
    """The untainted node takes the pods whose selector a mutation has removed."""
    config = _object("ConfigMap", "volcano-scheduler-configmap")
    config["metadata"]["namespace"] = "volcano-system"
    config["data"] = {"volcano-scheduler.conf": SCHEDULER_CONFIG}
    room = {"cpu": "2000", "memory": "8000Gi", "ephemeral-storage": "8000Gi", "pods": "1000"}
    return [config, _node("shared", room, {"topology.kubernetes.io/zone": "zone-a"})]


def own_nodes(tag):
    room = {"cpu": "16", "memory": "64Gi", "ephemeral-storage": "100Gi", "pods": "30"}
    return [
        _node(
            f"{zone}-{tag}",
            room | {"nvidia.com/gpu": "4"},
            {"pool": tag, "topology.kubernetes.io/zone": f"zone-{zone}"},
            [{"key": "team", "value": tag, "effect": "NoSchedule"}],
        )
        for zone in "ab"
    ]


def surroundings(tag, seed):
    namespace = _object("Namespace", tag)
    namespace["metadata"]["labels"] = UNDER_KUEUE if seed.startswith("kueue") else {}
    account = _object("ServiceAccount", "default")
    account["metadata"]["namespace"] = tag
    return [namespace, account, *own_nodes(tag)]


def tagged(objects, seed, tag):
    """A copy of a seed's objects, or of a mutant's, in the namespace `tag`."""
    copies = json.loads(json.dumps(objects).replace(TAG, tag))
    for body, sound in zip(copies, seeds()[seed], strict=True):
        if sound["kind"] not in CLUSTER_WIDE and type(body.setdefault("metadata", {})) is dict:
            body["metadata"]["namespace"] = tag
    return copies
