"""The actions, plugins and arguments that the scheduler of Volcano 1.15 reads."""

from rayfleet.checks.model.embedded import Shape

ACTIONS = (
    "enqueue", "allocate", "backfill", "preempt", "reclaim", "gangpreempt", "gangreclaim",
    "shuffle",
)  # fmt: skip
PLUGINS = (
    "priority", "gang", "conformance", "drf", "predicates", "nodeorder", "binpack", "proportion",
    "capacity", "overcommit", "deviceshare", "network-topology-aware", "resource-strategy-fit",
    "usage", "nodegroup", "pdb", "cdp", "sla", "tdm", "task-topology", "numa-aware",
    "rescheduling", "resourcequota", "extender",
)  # fmt: skip
_SWITCHES = (
    "enableJobOrder", "enableHierarchy", "enableJobReady", "enableJobPipelined", "enableTaskOrder",
    "enablePreemptable", "enableReclaimable", "enablePreemptive", "enableQueueOrder",
    "EnabledClusterOrder", "enablePredicate", "enableBestNode", "enableNodeOrder",
    "enableTargetJob", "enableReservedNodes", "enableJobEnqueued", "enabledVictim",
    "enableJobStarving", "enabledOverused", "enabledAllocatable", "enabledHyperNodeOrder",
    "enabledSubJobReady", "enabledSubJobPipelined", "enabledSubJobOrder",
    "enabledHyperNodeGradient",
)  # fmt: skip
CONFIG = {
    "actions": str,
    "tiers": [{"plugins": [{"name": str, "arguments": dict, **dict.fromkeys(_SWITCHES, bool)}]}],
    "configurations": [{"name": str, "arguments": dict}],
    "metrics": dict,
}


def _each(pattern: str, names: str, shape: Shape) -> dict[str, Shape]:
    return {pattern.format(name): shape for name in names.split()}


# A switch among the arguments may be text too, so it has no type here.
ARGUMENTS: dict[str, dict[str, Shape]] = {
    **{name: {} for name in ("priority", "gang", "conformance", "drf", "proportion")},
    "binpack": {**_each("binpack.{}", "weight cpu memory", int), "binpack.resources": str},
    "nodeorder": _each(
        "{}.weight",
        "nodeaffinity podaffinity leastrequested balancedresource mostrequested tainttoleration "
        "imagelocality podtopologyspread",
        int,
    ),
    "predicates": {
        **_each(
            "predicate.{}Enable",
            "NodeAffinity NodePorts TaintToleration PodAffinity NodeVolumeLimits VolumeZone "
            "PodTopologySpread VolumeBinding DynamicResourceAllocation Cache",
            object,
        ),
        **_each("volumebinding.{}", "bindTimeoutSeconds shape weight", object),
        "dynamicresources.filterTimeoutSeconds": int,
    },
    "deviceshare": {
        **_each(
            "deviceshare.{}",
            "GPUSharingEnable NodeLockEnable GPUNumberEnable VGPUEnable AscendHAMiVNPUEnable "
            "AscendMindClusterVNPUEnable SchedulePolicy KnownGeometriesCMName "
            "KnownGeometriesCMNamespace GPUExclusiveRules",
            object,
        ),
        "deviceshare.ScheduleWeight": int,
    },
    "capacity": {
        "ancestorReclaimLevel": int,
        **_each("capacity.{}Enable", "DynamicResourceAllocation DRAConsumableCapacity", object),
    },
    "overcommit": {"overcommit-factor": float},
    "sla": {"sla-waiting-time": str},
    "usage": {
        **_each("{}.weight", "usage cpu memory", int),
        "thresholds": {"cpu": int, "mem": int},
    },
    "network-topology-aware": {
        "weight": int,
        **_each("hypernode.binpack.{}", "cpu memory", int),
        **_each("hypernode.binpack.normal-pod.{}", "enable fading", object),
        "hypernode.binpack.resources": str,
        "hypernode.gradient.evict.max-hypernodes": int,
    },
}
RESOURCE_LISTS = {
    "binpack": "binpack.resources",
    "network-topology-aware": "hypernode.binpack.resources",
}
"""The argument that lists further resources, each of which may then have a weight."""
