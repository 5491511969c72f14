"""The scheduler's configuration, derived from the queues and the pools."""

from collections.abc import Collection

from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.patch import merged
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.quantity import GPU
from rayfleet.spec.volcano.section import VolcanoSpec

# Against 1 each for CPU and memory, so that GPUs decide where a GPU pod goes.
_GPU_WEIGHT = 10
_PACKING_WEIGHT = 10
_TOPOLOGY_WEIGHT = 10
# Load favours empty nodes, so beside packing it only breaks ties.
_LOAD_WEIGHTS = {"pack": 1, "spread": 5}


def scheduler_config(
    spec: VolcanoSpec, pools: Collection[NodeShape], *, behind_kueue: bool = False
) -> str:
    # No `enqueue`: it holds back the pods of a gang that today's nodes cannot fit, so a node
    # autoscaler would never see them.
    actions = ["allocate", "backfill"]
    # `allocate` marks the pods of a gang that fit `Schedulable`. An autoscaler ignores those, and
    # plans their free nodes for the others. `preempt` marks them `Unschedulable` again.
    grows = any(one.node_pool or (behind_kueue and one.min_count < one.max_count) for one in pools)
    actions += ["preempt"] * (spec.scheduler.preempt or grows)
    actions += ["reclaim"] * spec.scheduler.reclaim
    # Victims come from the first tier that offers any, so every plugin with a veto is in one.
    # `gang` abstains: it offers only pods above a gang's minimum, so a queue that borrowed with
    # whole gangs would never give anything back.
    evicting: list[Data] = [
        {"name": "conformance"},
        {"name": "priority"},
        {"name": "gang", "enablePreemptable": False, "enableReclaimable": False},
        _sharing(spec),
    ]
    if grows and not spec.scheduler.preempt:
        evicting = [plugin | {"enablePreemptable": False} for plugin in evicting]
    placing = [
        {"name": "drf", "enablePreemptable": False},
        {"name": "predicates"},
        *_scoring(spec, pools),
    ]
    if spec.topology:
        placing.append(_topology(pools))
    config: Data = {
        "actions": ", ".join(actions),
        "tiers": [{"plugins": evicting}, {"plugins": placing}],
    }
    if load := spec.load_aware:
        thresholds = {"cpu": load.busy.cpu, "mem": load.busy.memory}
        weight = _LOAD_WEIGHTS[spec.scheduler.gpu_placement]
        placing.append(
            {"name": "usage", "arguments": {"usage.weight": weight, "thresholds": thresholds}}
        )
        config["metrics"] = {"type": "prometheus", "address": load.prometheus, "interval": "30s"}
    return to_yaml(merged(config, spec.scheduler.patch))


def _sharing(spec: VolcanoSpec) -> Data:
    if not spec.has_absolute_shares:
        return {"name": "proportion"}
    if any(queue.parent != "root" for queue in spec.queues.values()):
        return {"name": "capacity", "enableHierarchy": True}
    return {"name": "capacity"}


def _scoring(spec: VolcanoSpec, pools: Collection[NodeShape]) -> list[Data]:
    if spec.scheduler.gpu_placement == "spread":
        return [{"name": "nodeorder"}]
    return [
        # These two scores favour empty nodes, and would cancel the packing.
        {
            "name": "nodeorder",
            "arguments": {"leastrequested.weight": 0, "balancedresource.weight": 0},
        },
        {
            "name": "binpack",
            "arguments": {"binpack.weight": _PACKING_WEIGHT, **_by_gpus("binpack", pools)},
        },
    ]


def _topology(pools: Collection[NodeShape]) -> Data:
    arguments = {"weight": _TOPOLOGY_WEIGHT, **_by_gpus("hypernode.binpack", pools)}
    return {"name": "network-topology-aware", "arguments": arguments}


def _by_gpus(prefix: str, pools: Collection[NodeShape]) -> Data:
    resources = sorted({GPU} | {pool.gpu_resource for pool in pools})
    weights = {f"{prefix}.resources.{resource}": _GPU_WEIGHT for resource in resources}
    return {f"{prefix}.resources": ", ".join(resources), **weights}
