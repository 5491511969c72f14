"""Phrases that show the arithmetic behind a fit fault."""

from collections.abc import Iterable, Sequence

from rayfleet.checks.fit.cluster import Layout, Room
from rayfleet.checks.fit.packing import at_most, shortfall
from rayfleet.checks.fit.queues import Limit
from rayfleet.checks.fit.search import fits, nodes_needed
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.model.amounts import ONE, figure, show
from rayfleet.checks.model.nodes import Pool
from rayfleet.wording import counted, listed

_MOST_POOLS_TRIED = 5


def pod_of(pods: PodSet) -> str:
    return pods.name if pods.name.startswith("the ") else f"a pod of {pods.name}"


def breakdown(sets: Sequence[PodSet], counts: Sequence[int], resource: str) -> str:
    """Such as `2 for the head + 2 x 4 for worker group cpu`."""
    return listed(
        (
            f"{count} x " * (count > 1)
            + f"{figure(resource, amount)} for {pods.name}"
            + (f" with {pods.added_containers}" if pods.added_containers else "")
            for pods, count in zip(sets, counts, strict=True)
            if count and (amount := ONE if resource == "pods" else pods.requests.get(resource))
        ),
        joint=" + ",
    )


def nodes_in(rooms: Iterable[Room], resource: str | None = None) -> str:
    """With `resource`, DaemonSets are named only where they take some of it."""
    rooms = list(rooms)
    shared = [room for room in rooms if resource is None or room.daemons.get(resource)]
    daemons = listed(name for room in shared for name in room.daemon_names)
    return listed(_sized(room.pool) for room in rooms) + (
        daemons and f" less DaemonSets ({daemons})"
    )


def types_of(pool: Pool) -> str:
    """Those that a NodePool allows."""
    return listed((one.instance_type or "others" for one in (pool.whole or pool).variants), 4)


def _sized(pool: Pool) -> str:
    if pool.whole and pool.whole.variants[1:]:
        limits = listed(show(key, int(amount * ONE)) for key, amount in pool.limits.items())
        return f"{pool} ({types_of(pool)}{f'; limits: {limits}' * bool(limits)})"
    return (
        str(pool)
        if pool.node_names
        else f"{pool} ({pool.max_count} x {pool.instance_type or 'node'})"
    )


def why_no_room(workload: Workload, layout: Layout) -> str:
    """The need and the supply, for a packing that is proved impossible."""
    packing, sets = layout.packing, workload.sets
    counts = [item.least for item in packing.items]
    if packing.minimum > sum(counts):
        wanted = f"any {packing.minimum} of the pods of {listed(pods.name for pods in sets)}"
    else:
        wanted = listed(
            (_counted(s, n) for s, n in zip(sets, counts, strict=True) if n), joint=" and "
        )
    reach = sorted(frozenset[int]().union(*(item.bins for item in packing.items)))
    if fits(packing.without_exclusions()):
        nodes = at_most((packing.bins[b], 1) for b in reach)
        return (
            f"needs {wanted} at once; with {_exclusion(sets)} keeping pods apart, they do not fit "
            f"on the {counted(nodes, 'node')} of {nodes_in(layout.rooms[b] for b in reach)}"
        )
    short = shortfall(packing.without_exclusions())
    rooms = [layout.rooms[b] for b in (sorted(short.bins) if short else reach)]
    where = nodes_in(rooms)
    if short is None:
        return f"needs {wanted} at once; the totals suffice, but no arrangement fits on {where}"
    if short.resource is not None:
        resource = layout.resources[short.resource]
        among = [count * (index in short.items) for index, count in enumerate(counts)]
        return (
            f"needs {show(resource, short.needed)} at once ({breakdown(sets, among, resource)}); "
            f"there is at most {figure(resource, short.available)} on {nodes_in(rooms, resource)}"
        )
    if len(short.items) > 1:
        return f"needs {wanted} at once; at most {short.available} fit on {where}"
    (index,) = short.items
    return (
        f"needs {_counted(sets[index], short.needed)} at once; at most {short.available} fit on "
        f"{where}{binding_resource(layout, index)}"
    )


def binding_resource(layout: Layout, index: int) -> str:
    """Such as `, where a node has 4 nvidia.com/gpu and a pod takes 3`."""
    item, bins = layout.packing.items[index], layout.packing.bins
    if not item.bins:
        return ""
    if item.per_node == 1:
        return ", one on each node because of podAntiAffinity or a hostPort"
    room = max((bins[b].room for b in sorted(item.bins)), key=item.copies)
    _, r = min((room[r] // need, r) for r, need in enumerate(item.needs) if need)
    name = layout.resources[r]
    return f", where a node has {show(name, room[r])} and a pod takes {figure(name, item.needs[r])}"


def more_nodes(layout: Layout, otherwise: str) -> str:
    """The smallest growth of one pool that makes room."""
    packing = layout.packing
    reach = sorted(frozenset[int]().union(*(item.bins for item in packing.items)))
    short = shortfall(packing) if any(bin.shared for bin in packing.bins) else None
    lacking = sorted(short.bins) if short else reach
    if shared := [layout.rooms[b].pool for b in lacking if packing.bins[b].shared]:
        return f"Raise the {_ceiling_keys(shared[0])} of {listed(shared)}, or {otherwise}."
    options = [
        (count - packing.bins[b].count, b, count)
        for b in reach[:_MOST_POOLS_TRIED]
        if (count := nodes_needed(packing, b))
    ]
    if not options:
        return f"Add nodes, or {otherwise}."
    added, b, count = min(options)
    pool = layout.rooms[b].pool
    if pool.node_names:
        return f"Add {counted(added, 'node')} like {pool.pool}, or {otherwise}."
    if pool.whole:
        keys, nodes = _ceiling_keys(pool), counted(count, "node")
        return f"Raise the {keys} of {pool} to allow {nodes}, or {otherwise}."
    return f"Raise the max of {pool} to {count}, or {otherwise}."


def _ceiling_keys(pool: Pool) -> str:
    return "max or karpenter.limits" if pool.origin else "limits"


def _counted(pods: PodSet, count: int) -> str:
    if pods.name == "the pod":
        return counted(count, "pod")
    return pods.name if pods.name.startswith("the ") else f"{counted(count, 'pod')} of {pods.name}"


def _exclusion(sets: Sequence[PodSet]) -> str:
    if any(pods.spec["affinity"]["podAntiAffinity"] for pods in sets):
        return "required podAntiAffinity"
    on_host = any(pods.spec["hostNetwork"].flag() for pods in sets)
    return "hostNetwork, which makes each port a hostPort," if on_host else "a shared hostPort"


def queue_fix(limit: Limit, resource: str, need: int, otherwise: str = "ask for less") -> str:
    amount, excess = show(resource, need), figure(resource, need - limit.amount)
    step = {
        "capability": f"Raise the capability of queue {limit.queue} to {amount}",
        "guarantees": f"Lower those guarantees by {excess}",
        "quota": f"Give {limit.queue} a quota of {amount}",
        "pools": "Raise the pool's max, lower other queues' guarantees",
    }
    return f"{step[limit.cause]}, or {otherwise}."
