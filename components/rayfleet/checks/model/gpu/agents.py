"""The agents on GPU nodes, such as the device plugin, from DaemonSets or from chart values."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, items, known, mapping, namespace_of
from rayfleet.checks.model.node_matching import REQUIRED
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.labels import GPU_PRESENT_LABEL
from rayfleet.spec.quantity import GPU

CLUSTER_POLICY = "nvidia.com/ClusterPolicy"
INSTALLERS = (kinds.DAEMON_SET, HELM_RELEASE, CLUSTER_POLICY)
PLUGIN_CHART, EXPORTER_CHART, OPERATOR_CHART = (
    "nvidia-device-plugin",
    "dcgm-exporter",
    "gpu-operator",
)
PLUGIN, EXPORTER, DISCOVERY = "device plugin", "DCGM exporter", "feature discovery"

_ROLES_BY_WORD = {
    "mps-control": "MPS daemon",
    "gpu-feature-discovery": "GPU feature discovery",
    "node-feature-discovery": DISCOVERY,
    "dcgm-exporter": EXPORTER,
    "nvidia/k8s-device-plugin": PLUGIN,
    "nvidia-device-plugin": PLUGIN,
    "rocm/k8s-device-plugin": "AMD device plugin",
    "amdgpu-device-plugin": "AMD device plugin",
    "neuron-device-plugin": "Neuron device plugin",
    "volcano-vgpu-device-plugin": "vGPU device plugin",
    "volcano-device-plugin": "vGPU device plugin",
    "efa-k8s-device-plugin": "EFA device plugin",
    "node-exporter": "node exporter",
    "csi-node-driver-registrar": "CSI driver",
}
_OTHER_VENDORS = {
    "AMD device plugin": "amd",
    "Neuron device plugin": "neuron",
    "vGPU device plugin": "gpu",
}
_ANY_GPU_TAINT = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
_GPU_LABELS = {
    "feature.node.kubernetes.io/pci-10de.present": "true",
    "feature.node.kubernetes.io/cpu-model.vendor_id": "NVIDIA",
    GPU_PRESENT_LABEL: "true",
}


class Agent(NamedTuple):
    role: str
    owner: Subject
    spec: Field
    """Its pod spec, as far as it decides where the pods go."""
    at: Field
    """Where in the owner its selector and tolerations are set."""


def is_gpu_pool(pool: Pool) -> bool:
    offers = any(name.startswith("nvidia.com/") and n for name, n in pool.allocatable.items())
    tainted = any(taint.key == GPU for taint in pool.taints)
    return offers or tainted or pool.labels.get(GPU_PRESENT_LABEL) == "true"


def serves(agent: Agent, pool: Pool) -> bool:
    """Whether the pool has the devices that the agent is for."""
    if (vendor := _OTHER_VENDORS.get(agent.role)) is None:
        return is_gpu_pool(pool)
    # Until its plugin runs a node offers nothing, so a taint or a label must tell.
    signs = [*pool.allocatable, *(f"{one.key}={one.value}" for one in pool.taints)]
    signs += (f"{key}={value}" for key, value in pool.labels.items() if key != "kubernetes.io/arch")
    return any(vendor in sign.lower().replace("amd64", "") for sign in signs)


def is_essential(agent: Agent) -> bool:
    return agent.role in (PLUGIN, EXPORTER, *_OTHER_VENDORS)


def is_on_eks(scope: Scope) -> bool:
    return any(
        (pool.all_labels_known and pool.instance_type and not pool.node_names)
        or any(key.startswith("eks.amazonaws.com/") for key in pool.labels)
        for pool in known_pools(scope)
    )


def operator_settings(subject: Subject) -> Field | None:
    """The GPU operator's settings, from its chart values or its ClusterPolicy, which look alike."""
    if subject.kind == CLUSTER_POLICY:
        return subject.body["spec"]
    return subject.body["values"] if is_chart(subject, OPERATOR_CHART) else None


def _from_values(role: str, owner: Subject, at: Field, **defaults: Any) -> Agent:
    given = mapping(at)
    keys = ("nodeSelector", "tolerations", "affinity")
    # Helm merges maps, so an empty one leaves the default in place.
    spec = defaults | {key: given[key] for key in keys if given.get(key, {}) != {}}
    return Agent(role, owner, Field(spec), at)


def _plugin_chart(release: Subject) -> Iterator[Agent]:
    values = release.body["values"]
    terms = [
        {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
        for key, value in _GPU_LABELS.items()
    ]
    discovers = True in (values["gfd"]["enabled"].raw, values["nfd"]["enabled"].raw)
    affinity = {} if discovers else {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    critical = {"key": "CriticalAddonsOnly", "operator": "Exists"}
    if values["devicePlugin"]["enabled"].raw is not False:
        tolerations = [critical, _ANY_GPU_TAINT]
        yield _from_values(PLUGIN, release, values, affinity=affinity, tolerations=tolerations)
    if discovers and values["nfd"]["enabled"].raw is not False:
        only_present = [{"key": GPU, "value": "present", "effect": "NoSchedule"}]
        yield _from_values(DISCOVERY, release, values["nfd"]["worker"], tolerations=only_present)


def _operator(owner: Subject, settings: Field) -> Iterator[Agent]:
    for role, key in ((PLUGIN, "devicePlugin"), (EXPORTER, "dcgmExporter")):
        if settings[key]["enabled"].raw is not False:
            yield _from_values(role, owner, settings["daemonsets"], tolerations=[_ANY_GPU_TAINT])
    if owner.kind == HELM_RELEASE and settings["nfd"]["enabled"].raw is not False:
        worker = settings["node-feature-discovery"]["worker"]
        yield _from_values(DISCOVERY, owner, worker, tolerations=[_ANY_GPU_TAINT])


def _daemon_set(subject: Subject) -> Iterator[Agent]:
    spec = subject.body["spec"]["template"]["spec"]
    words = " ".join(
        known(word)
        for container in items(spec["containers"])
        for word in (container["image"], *items(container["command"]))
    )
    for word, role in _ROLES_BY_WORD.items():
        if word in f"{subject.name} {words}":
            yield Agent(
                f"{role} {subject.name}" if role == "CSI driver" else role, subject, spec, spec
            )
            return


def agents_of(subject: Subject) -> list[Agent]:
    if subject.kind == kinds.DAEMON_SET:
        return list(_daemon_set(subject))
    if is_chart(subject, PLUGIN_CHART):
        return list(_plugin_chart(subject))
    if is_chart(subject, EXPORTER_CHART):
        return [_from_values(EXPORTER, subject, subject.body["values"])]
    settings = operator_settings(subject)
    return [] if settings is None else list(_operator(subject, settings))


def agents(scope: Scope) -> list[Agent]:
    """All agents in the scope. A DaemonSet that a chart in the scope creates is counted once."""
    found = [agent for subject in scope.of_kind(*INSTALLERS) for agent in agents_of(subject)]
    charted = {(a.role, namespace_of(a.owner)) for a in found if a.owner.kind == HELM_RELEASE}
    return [
        agent
        for agent in found
        if not (agent.owner.kind == kinds.DAEMON_SET and agent.owner.implied)
        or (agent.role, namespace_of(agent.owner)) not in charted
    ]
