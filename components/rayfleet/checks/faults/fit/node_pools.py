"""The warning for pods that fit a NodePool's limits, but not on the types that Karpenter picks."""

from collections import Counter

from rayfleet.checks.faults.fit.diagnosis import TaggedFault
from rayfleet.checks.faults.fit.wording import nodes_in
from rayfleet.checks.fit.cluster import Layout
from rayfleet.checks.fit.provisioning import provisioned
from rayfleet.checks.fit.workload import Workload
from rayfleet.checks.rule import warning
from rayfleet.wording import counted, listed


def provisioning_warning(workload: Workload, layout: Layout) -> TaggedFault | None:
    """For the sets of pods that only NodePools can take."""
    sets, items = workload.sets, layout.packing.items
    packing = layout.packing.with_counts([item.least for item in items])
    only_there = [
        index
        for index, item in enumerate(items)
        if item.bins and all(packing.bins[b].limits for b in item.bins)
    ]
    only_there.sort(key=lambda i: [-sets[i].requests.get(key, 0) for key in ("cpu", "memory")])
    outcome = provisioned(packing, tuple(only_there))
    if not (outcome and outcome.unplaced):
        return None
    types = Counter(layout.rooms[b].pool.instance_type for b in outcome.nodes)
    where = nodes_in(layout.rooms[b] for b in sorted(outcome.nodes))
    index, missing = next(iter(outcome.unplaced.items()))
    return "order", warning(
        workload.at,
        f"{workload.subject.name} fits on {where}, but not on the types that Karpenter picks. "
        "It fills few, large nodes, such as "
        f"{listed((f'{count} x {name}' for name, count in types.items()), joint=' + ')}, which "
        f"reach the limits and leave {counted(missing, 'pod')} of {sets[index].name} "
        "without a node.",
        "Raise the limits, or allow only the types that suit these pods.",
    )
