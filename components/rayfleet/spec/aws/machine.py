"""A user's description of an instance type that the packaged table lacks."""

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.instance_types import Architecture, InstanceType
from rayfleet.spec.quantity import GPU, MI, parse_quantity
from rayfleet.spec.values import Bytes, Count, LabelValue, Positive


class MachineSpec(Spec):
    """The figures are those of `aws ec2 describe-instance-types`."""

    vcpus: Positive
    """Its vCPUs."""
    memory: Bytes
    """Its nominal memory."""
    architecture: Architecture = "amd64"
    """Its architecture."""
    interfaces: Positive
    """The network interfaces that its default card takes."""
    addresses_per_interface: int = Field(ge=2, le=1000)
    """IPv4 addresses for each interface."""
    gpus: Count = 0
    """Its NVIDIA GPUs."""
    gpu_model: LabelValue | None = None
    """Their model, such as `H100`."""
    efa_interfaces: int = Field(default=0, ge=0, le=128)
    """Its EFA interfaces."""
    first_efa_card: int = Field(default=0, ge=0, le=128)
    """The lowest network card that takes EFA."""
    local_nvme_gb: Count = 0
    """Its NVMe instance store in all, in decimal GB."""

    def as_type(self, name: str) -> InstanceType:
        return InstanceType(
            name=name,
            vcpus=self.vcpus,
            memory_mib=int(parse_quantity(self.memory) // MI),
            architecture=self.architecture,
            max_pods=self.interfaces * (self.addresses_per_interface - 1) + 2,
            accelerator_resource=GPU if self.gpus else None,
            accelerator_count=self.gpus,
            accelerator_model=self.gpu_model,
            addresses_per_interface=self.addresses_per_interface,
            efa_interfaces=self.efa_interfaces,
            first_efa_card=self.first_efa_card,
            local_nvme_gb=self.local_nvme_gb,
        )
