"""Warnings for a gang that is not proved impossible, but may still never start."""

from rayfleet.checks.faults.fit.diagnosis import TaggedFault
from rayfleet.checks.faults.fit.node_pools import provisioning_warning
from rayfleet.checks.faults.fit.wording import more_nodes, nodes_in, why_no_room
from rayfleet.checks.fit.cluster import Layout
from rayfleet.checks.fit.exclusions import repelling_keys
from rayfleet.checks.fit.order import crowded_out
from rayfleet.checks.fit.packing import Packing
from rayfleet.checks.fit.search import fits
from rayfleet.checks.fit.workload import Workload
from rayfleet.checks.rule import warning
from rayfleet.conventions.labels import HOSTNAME_LABEL
from rayfleet.wording import listed


def gang_warning(workload: Workload, layout: Layout) -> TaggedFault | None:
    name, packing = workload.subject.name, layout.packing
    early = packing.with_counts(
        [
            n if item.bins else 0
            for n, item in zip(workload.early_counts(), packing.items, strict=True)
        ]
    )
    fitting = fits(packing)
    if fitting is False:
        message = (
            f"{name} {why_no_room(workload, layout)}. It may never start. This is the worst case: "
            "the low estimate of node memory, no labels but those stated, and temporary taints "
            "and one-sided anti-affinity all in force."
        )
        return "gang", warning(workload.at, message, more_nodes(layout, "ask for less"))
    if fitting is None:
        message = f"{name} is so close to what the nodes hold that no placement was found for it."
        return "gang", warning(workload.at, message, more_nodes(layout, "ask for less"))
    if key := _shared_domains(workload, early):
        message = (
            f"Required podAntiAffinity over {key} ties the sets of pods of {name} together, so "
            "whether it starts depends on the order in which Volcano places them."
        )
        return "order", warning(workload.at, message, "Make the anti-affinity a preference.")
    index = crowded_out(early)
    if index is None:
        return provisioning_warning(workload, layout)
    reach = packing.items[index].bins
    rivals = (
        pods.name
        for i, (pods, item) in enumerate(zip(workload.sets, early.items, strict=True))
        if i != index and item.count and item.bins & reach
    )
    return "order", warning(
        workload.at,
        f"{name} fits, but not in every order: "
        f"{listed(rivals, joint=' and ') or 'its other pods'} can take the room that "
        f"{workload.sets[index].name} needs on "
        f"{nodes_in(layout.rooms[b] for b in sorted(reach))}. Volcano never moves a placed pod, "
        "so the gang may wait for ever.",
        "Keep them on separate pools with a nodeSelector, or leave more room.",
    )


def _shared_domains(workload: Workload, packing: Packing) -> str | None:
    """A key wider than a node, over which one set's place can cost another set a whole domain."""
    namespace = workload.subject.namespace or "default"
    placed = [pair for pair in zip(workload.sets, packing.items, strict=True) if pair[1].count]
    for pods, item in placed:
        for other, rival in placed if pods.spec["affinity"]["podAntiAffinity"] else ():
            keys = repelling_keys(pods, other, namespace)
            if item.count > 1 and item.bins & rival.bins:
                keys |= repelling_keys(pods, pods, namespace)
            if other is not pods and (wide := keys - {HOSTNAME_LABEL}):
                return min(wide)
    return None
