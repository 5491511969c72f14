"""The colocation agent: its chart values, its configuration and its cgroup driver."""

import json
from collections.abc import Iterator, Sequence

from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.node_terms import on_any_of, tolerations_for
from rayfleet.render.objects import (
    FORCE_APPLY,
    NO_WAIT,
    REVISION_ANNOTATION,
    kubernetes_object,
    revision_of,
    with_revision,
)
from rayfleet.render.volcano.colocation import EVICTING_TAINT, ColocatedShape, colocation_labels
from rayfleet.spec.problems import Problem
from rayfleet.spec.volcano.colocation import EKS_NODE_OS, ColocationSpec

AGENT = "volcano-agent"
AGENT_CONFIG_MAP = "volcano-agent-configuration"
AGENT_ENVIRONMENT = f"{AGENT}-environment"
AGENT_CONFIG_KEY = "colocation-config"
FEATURES = {
    "overSubscriptionConfig": "OverSubscription",
    "evictingConfig": "Eviction",
    "cpuBurstConfig": "CPUBurst",
    "cpuThrottlingConfig": "CPUThrottle",
    "memoryQosV2Config": "MemoryQoSV2",
    "cpuQosConfig": "CPUQoS",
    "memoryQosConfig": "MemoryQoS",
    "networkQosConfig": "NetworkQoS",
}

# `Resources` writes batch limits into cgroups, and has no switch.
_ALWAYS = {"OverSubscription", "Eviction", "Resources"}
_ORIGIN = ("volcano", "operator")


def agent_problems(pools: Sequence[ColocatedShape]) -> Iterator[Problem]:
    for pool in pools:
        spec, at = pool.colocation, (*pool.origin, "colocation")
        if pool.all_labels_known and spec.os not in (None, EKS_NODE_OS):
            yield Problem((*at, "os"), f"rayfleet's nodes run {EKS_NODE_OS}.", "Leave it out.")
        if not pool.all_labels_known and spec.os is None:
            message = "What the agent can do depends on the nodes' system."
            yield Problem((*at, "os"), message, f"State it, such as {EKS_NODE_OS}.")
        if missing := sorted(colocation_labels(spec).items() - pool.labels.items()):
            labels = " ".join(f"{key}={value}" for key, value in missing)
            yield Problem(
                (*pool.origin, "labels"),
                f"The agent acts only on nodes labelled {labels}, and this pool's are not.",
                "Label them where they are made, and list the labels here.",
            )
        first = pools[0]
        if spec.cgroup_driver != first.colocation.cgroup_driver:
            yield Problem(
                (*at, "cgroupDriver"),
                f"This pool has {spec.cgroup_driver} and pool {first.pool} has "
                f"{first.colocation.cgroup_driver}, but a cluster has one agent DaemonSet.",
                "Use one driver, or cgroupDriver: detect on every pool.",
            )


def agent_values(pools: Sequence[ColocatedShape]) -> Data:
    """The agent's values, under the chart's `custom`."""
    blocks = (item for pool in pools for item in _blocks(pool.colocation).items())
    features = _ALWAYS | {FEATURES[key] for key, block in blocks if block.get("enable")}
    taints = [EVICTING_TAINT, *(taint for pool in pools for taint in pool.taints)]
    return {
        "colocation_enable": True,
        "agent_supported_features": ",".join(sorted(features)),
        "agent_affinity": on_any_of(pools),
        "agent_tolerations": tolerations_for(taints),
        "agent_resources": {
            "requests": {"cpu": "100m", "memory": "128Mi"},
            "limits": {"memory": "512Mi"},
        },
    }


def agent_config_map(pools: Sequence[ColocatedShape], namespace: str, *, own: bool) -> Manifest:
    config = {
        # With both of its blocks, which the agent would otherwise write in by itself.
        "globalConfig": _blocks(ColocationSpec(oversubscription=[])),
        "nodesConfig": [
            {"selector": {"matchLabels": dict(pool.selector)}, **_blocks(pool.colocation)}
            # The last match wins, so the narrowest selector goes last.
            for pool in sorted(pools, key=lambda pool: len(pool.selector))
        ],
    }
    body = kubernetes_object(
        "v1",
        "ConfigMap",
        AGENT_CONFIG_MAP,
        namespace,
        annotations=FORCE_APPLY,
        data={AGENT_CONFIG_KEY: json.dumps(config, indent=2, sort_keys=True)},
    )
    return Manifest(body, _ORIGIN, patch_only=not own)


def agent_environment(pools: Sequence[ColocatedShape], namespace: str) -> Manifest:
    """A ConfigMap with CGROUP_DRIVER. For an unknown value, the agent detects the driver."""
    data = {"CGROUP_DRIVER": pools[0].colocation.cgroup_driver}
    body = kubernetes_object("v1", "ConfigMap", AGENT_ENVIRONMENT, namespace, data=data)
    return Manifest(body, _ORIGIN)


def environment_patch(environment: Manifest) -> Manifest:
    """Patches the agent's DaemonSet with `envFrom`, which the chart has no value for.

    An addition to its `env` would show as a change in every preview, since a refresh compares lists
    by position.
    """
    container = {"name": AGENT, "envFrom": [{"configMapRef": {"name": environment.name}}]}
    restart = {REVISION_ANNOTATION: revision_of(environment.body["data"])}
    template = {"metadata": {"annotations": restart}, "spec": {"containers": [container]}}
    # A node that is down must not hold up the deploy.
    annotations = FORCE_APPLY | NO_WAIT
    body = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": AGENT, "namespace": environment.namespace, "annotations": annotations},
        "spec": {"template": template},
    }
    # A preview would try it on a DaemonSet that the release has yet to create.
    return Manifest(with_revision(body), _ORIGIN, patch_only=True)


def _blocks(spec: ColocationSpec) -> dict[str, Data]:
    cpu, memory = spec.eviction.cpu, spec.eviction.memory
    blocks: dict[str, Data] = {
        "overSubscriptionConfig": {
            "enable": bool(spec.oversubscription),
            "overSubscriptionTypes": ",".join(sorted(set(spec.oversubscription))) or "cpu,memory",
        },
        "evictingConfig": {
            "evictingCPULowWatermark": cpu.low,
            "evictingCPUHighWatermark": cpu.high,
            "evictingMemoryLowWatermark": memory.low,
            "evictingMemoryHighWatermark": memory.high,
        },
    }
    switches = {
        "cpuBurstConfig": spec.cpu_burst,
        "memoryQosV2Config": spec.memory_qos_v2,
        "cpuQosConfig": spec.cpu_qos,
        "memoryQosConfig": spec.memory_qos,
    }
    blocks |= {key: {"enable": True} for key, is_on in switches.items() if is_on}
    if throttling := spec.cpu_throttling:
        blocks["cpuThrottlingConfig"] = {
            "enable": True,
            "cpuThrottlingThreshold": throttling.threshold,
            "cpuJitterLimitPercent": throttling.jitter_limit,
            "cpuRecoverLimitPercent": throttling.recover_limit,
        }
    if network := spec.network_qos:
        blocks["networkQosConfig"] = {
            "enable": True,
            "onlineBandwidthWatermarkPercent": network.online_watermark,
            "offlineLowBandwidthPercent": network.offline.low,
            "offlineHighBandwidthPercent": network.offline.high,
        }
    return blocks
