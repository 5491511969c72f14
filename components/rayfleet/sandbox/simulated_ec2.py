"""What the sandbox's Karpenter can buy: the packaged instance types, in one region."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from string import ascii_lowercase

from rayfleet.render.bundle import Data
from rayfleet.spec.aws.zones import known_regions, usable_zones
from rayfleet.spec.instance_types import packaged_table
from rayfleet.spec.node_pool import NodePoolSpec

_SPOT_SHARE_OF_PRICE = 0.4
# So that such a type is bought only where no other will do.
_PRICE_WHERE_UNKNOWN = 1000


@dataclass(frozen=True)
class SimulatedEc2:
    """docs/sandbox.md describes each setting."""

    boot_seconds: float = 5
    time_lapse: int = 1
    sold_out: Collection[str] = ()
    reservations: Mapping[str, Data] = field(default_factory=dict)
    region: str = "us-east-1"
    overlays: bool = False


def ec2_for(pools: Collection[NodePoolSpec]) -> SimulatedEc2 | None:
    """In the region of the pools' zones, and with room in each reservation for its whole pool."""
    if not (own := [pool for pool in pools if pool.karpenter]):
        return None
    reservations = {
        reservation: {
            "instanceType": pool.machines[0].name,
            "zoneId": pool.zones[0],
            "count": pool.max,
            "type": "capacity-block" if pool.capacity_block else "default",
        }
        for pool in own
        if (reservation := pool.reservation or pool.capacity_block) and pool.zones
    }
    zones = {zone for pool in own for zone in pool.zones or ()}
    regions = (name for name in known_regions() if zones.intersection(usable_zones(name)))
    return SimulatedEc2(
        reservations=reservations,
        region=next(regions, SimulatedEc2.region),
        overlays=any(pool.gpu_slices for pool in own),
    )


def described_region(name: str) -> Data:
    subnets = [
        {"id": f"subnet-{zone}", "zone": name + letter, "zoneID": zone}
        for zone, letter in zip(usable_zones(name), ascii_lowercase, strict=False)
    ]
    types = [_described(row) for row in packaged_table("instance_types.csv")]
    return {"name": name, "subnets": subnets, "types": types}


def _described(row: dict[str, str]) -> Data:
    """In the form of EC2's DescribeInstanceTypes, with prices."""
    addresses = int(row["ips_per_eni"])
    interfaces = (int(row["max_pods"]) - 2) // (addresses - 1)
    price = float(row["usd_per_hour_us_east_1"] or _PRICE_WHERE_UNKNOWN)
    described: Data = {
        "InstanceType": row["name"],
        "SupportedUsageClasses": ["on-demand", "spot"],
        "Hypervisor": "nitro",
        "VCpuInfo": {"DefaultVCpus": int(row["vcpus"])},
        "MemoryInfo": {"SizeInMiB": int(row["memory_mib"])},
        "ProcessorInfo": {"SupportedArchitectures": [row["arch"]]},
        "NetworkInfo": {
            "DefaultNetworkCardIndex": 0,
            "NetworkCards": [{"MaximumNetworkInterfaces": interfaces}],
            "Ipv4AddressesPerInterface": addresses,
            "EfaInfo": {"MaximumEfaInterfaces": int(row["max_efa_interfaces"] or 0)},
        },
        "Prices": {"on-demand": price, "spot": price * _SPOT_SHARE_OF_PRICE},
    }
    if disk := int(row["local_nvme_gb"] or 0):
        described["InstanceStorageInfo"] = {"TotalSizeInGB": disk, "NvmeSupport": "required"}
    if row["accelerator_resource"]:
        described |= _accelerators(row)
    return described


def _accelerators(row: dict[str, str]) -> Data:
    device = {"Name": row["gpu_model"], "Count": int(row["gpu_count"] or 0)}
    if row["accelerator_resource"] == "aws.amazon.com/neuron":
        return {"NeuronInfo": {"NeuronDevices": [device | {"CoreInfo": {"Count": 2}}]}}
    memory = {"SizeInMiB": int(row["gpu_memory_mib"] or 0)}
    return {
        "GpuInfo": {"Gpus": [device | {"Manufacturer": row["gpu_maker"], "MemoryInfo": memory}]}
    }
