"""The faults of the AWS rules, on Karpenter's NodePools and EC2NodeClasses."""

from collections.abc import Iterator

from rayfleet.checks.model.karpenter.node_pool import NodePool
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.conventions.labels import KARPENTER_CAPACITY_LABEL, ZONE_LABEL
from rayfleet.spec.aws.zones import other_zones_offering
from rayfleet.spec.quantity import GI, GPU
from rayfleet.wording import listed


def efa_unsupported(pool: NodePool) -> Iterator[Fault]:
    interfaces = pool.node_class.efa_interfaces if pool.node_class else []
    cards = [one["networkCardIndex"].integer() or 0 for one in interfaces]
    if not cards or not pool.launchable:
        return
    # Karpenter leaves out the types that cannot take the interfaces.
    for machine in pool.launchable:
        first = machine.first_efa_card
        if first <= min(cards) and max(cards) < first + machine.efa_interfaces:
            return
    best = max(pool.launchable, key=lambda machine: machine.efa_interfaces)
    takes = f"{best.efa_interfaces} from card {best.first_efa_card}" * bool(best.efa_interfaces)
    yield error(
        pool.node["nodeClassRef"],
        f"The node class has EFA on cards {min(cards)} to {max(cards)}, which no allowed type "
        f"takes. {best.name} takes {takes or 'none'}.",
        "Use a type that has those cards, or list only the type's own.",
    )


def efa_not_uniform(pool: NodePool) -> Iterator[Fault]:
    if not (pool.node_class and pool.node_class.efa_interfaces):
        return
    at, zones = pool.node["requirements"], pool.zones or pool.values_of(ZONE_LABEL) or ()
    terms = list(pool.node_class.spec["subnetSelectorTerms"])
    is_pinned = pool.node_class.spec["placementGroupSelector"] or (
        len(terms) == 1 and terms[0]["id"]
    )
    if len(zones) > 1 and not is_pinned:
        yield error(at, f"The NodePool has EFA, and spans {listed(zones)}.", "Keep one zone.")
    elif not zones and not is_pinned:
        message = "The NodePool has EFA, and nothing keeps its nodes in one zone."
        yield warning(at, message, f"Require one {ZONE_LABEL}.")
    if len(names := [one.name for one in pool.launchable if one.efa_interfaces]) > 1:
        message = f"The NodePool has EFA, and one job may get a mix of {listed(names, 4)}."
        yield warning(at, message, "Keep one type, or have the pods select one.")


def reservation_mismatch(pool: NodePool) -> Iterator[Fault]:
    bought = pool.values_of(KARPENTER_CAPACITY_LABEL) or ()
    if not pool.node_class or [*pool.node_class.spec["capacityReservationSelectorTerms"]]:
        return
    if bought == ("reserved",):
        yield error(
            pool.node["nodeClassRef"],
            "The NodePool takes only reserved capacity, and its node class selects none.",
            "Give the EC2NodeClass capacityReservationSelectorTerms.",
        )


def small_gpu_disk(pool: NodePool, least_gib: int) -> Iterator[Fault]:
    node_class = pool.node_class
    if not (node_class and node_class.disk_bytes < least_gib * GI and is_for_gpus(pool)):
        return
    if not (node_class.uses_raid and all(one.local_nvme_gb for one in pool.launchable)):
        yield warning(
            pool.node["nodeClassRef"],
            f"The GPU nodes have a disk of {node_class.disk_bytes // GI} GiB.",
            f"Give them {least_gib} GiB or more in the node class's blockDeviceMappings.",
        )


def untainted_gpus(pool: NodePool) -> Iterator[Fault]:
    if is_for_gpus(pool) and not [*pool.node["taints"]]:
        yield warning(
            pool.node["taints"],
            "The NodePool's GPU nodes have no taint, so Karpenter may launch one for any pod.",
            f"Add {GPU}=true with effect NoSchedule.",
        )


def type_not_offered(pool: NodePool) -> Iterator[Fault]:
    """Karpenter passes over a type that a zone lacks, so one that is offered is enough."""
    pairs = [(zone, machine.name) for zone in pool.zones for machine in pool.launchable]
    elsewhere = [other_zones_offering(*pair) for pair in pairs]
    if pairs and None not in elsewhere:
        better = sorted({zone for zones in elsewhere for zone in zones or ()})
        yield warning(
            pool.node["requirements"],
            f"None of {listed((name for _, name in pairs), 4)} is offered in {listed(pool.zones)}.",
            f"Use one of: {', '.join(better)}." if better else "Use another type or region.",
        )


def is_for_gpus(pool: NodePool) -> bool:
    """Where types without GPUs are allowed too, they are cheaper, and other pods get those."""
    return {one.accelerator_resource for one in pool.launchable} == {GPU}
