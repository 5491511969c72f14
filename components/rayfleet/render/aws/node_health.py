"""Settings of EKS's node monitoring agent and of node repair, which must agree on GPU nodes.

The agent reads GPU health from a second DaemonSet, dcgm-server. Where that does not run, the agent
reports DCGMError, and node repair replaces the node after ten minutes. By default dcgm-server
tolerates no taint, and selects nodes from a fixed list of instance types.
"""

from rayfleet.conventions.labels import ARCHITECTURE_LABEL, GPU_PRESENT_LABEL, INSTANCE_TYPE_LABEL
from rayfleet.conventions.version_numbers import parse_version
from rayfleet.render.bundle import Data
from rayfleet.render.node_terms import required_nodes
from rayfleet.spec.instance_types import types_with
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.quantity import GPU

MONITORING_AGENT = "eks-node-monitoring-agent"
DCGM_UNREACHABLE = "DCGMError"

# The schema of an older add-on refuses the key.
_AFFINITY_SINCE = (1, 6, 3)
_MANAGED_BY_AWS = ["auto", "fargate", "hybrid"]


def dcgm_server_placement(addon_version: str | None = None) -> Data:
    """Puts dcgm-server on every amd64 node with NVIDIA GPUs. The agent does not use it on Arm."""
    placement: Data = {"tolerations": [{"operator": "Exists"}]}
    pinned = parse_version(addon_version)
    if pinned and pinned < _AFFINITY_SINCE:
        return placement
    eligible: list[Data] = [
        {"key": ARCHITECTURE_LABEL, "operator": "In", "values": ["amd64"]},
        {"key": "eks.amazonaws.com/compute-type", "operator": "NotIn", "values": _MANAGED_BY_AWS},
        {"key": "sagemaker.amazonaws.com/compute-type", "operator": "DoesNotExist"},
    ]
    # By type too, for nodes that rayfleet did not make and that lack the label.
    has_gpus: list[Data] = [
        {"key": GPU_PRESENT_LABEL, "operator": "In", "values": ["true"]},
        {"key": INSTANCE_TYPE_LABEL, "operator": "In", "values": types_with(GPU)},
    ]
    return placement | {"affinity": required_nodes([one, *eligible] for one in has_gpus)}


def node_repair_config(pool: NodePoolSpec) -> Data:
    """Repairs every fault but DCGMError. That says nothing of the GPUs, and stays once it is set,
    so a restart of dcgm-server would otherwise cost every running job its nodes."""
    if not pool.physical_gpus:
        return {"enabled": True}
    override = {
        "nodeMonitoringCondition": "AcceleratedHardwareReady",
        "nodeUnhealthyReason": DCGM_UNREACHABLE,
        "minRepairWaitTimeMins": 10,
        "repairAction": "NoAction",
    }
    return {"enabled": True, "nodeRepairConfigOverrides": [override]}
