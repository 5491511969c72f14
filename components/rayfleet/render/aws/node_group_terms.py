"""How EKS and Cluster Autoscaler spell a node group's settings, for renderers and rules."""

from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.quantity import GPU

RESOURCE_TAG = "k8s.io/cluster-autoscaler/node-template/resources/"
TAINT_EFFECTS = {
    "NoSchedule": "NO_SCHEDULE",
    "NoExecute": "NO_EXECUTE",
    "PreferNoSchedule": "PREFER_NO_SCHEDULE",
}

_IMAGE_FLAVOURS = {None: "STANDARD", GPU: "NVIDIA", "aws.amazon.com/neuron": "NEURON"}


def image_type(machine: InstanceType) -> str:
    architecture = "ARM_64" if machine.architecture == "arm64" else "x86_64"
    return f"AL2023_{architecture}_{_IMAGE_FLAVOURS[machine.accelerator_resource]}"
