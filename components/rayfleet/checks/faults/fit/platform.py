"""Faults of a platform whose own pods do not fit on the nodes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.pods import pod_faults
from rayfleet.checks.faults.fit.wording import more_nodes, why_no_room
from rayfleet.checks.fit.cluster import Layout, Room
from rayfleet.checks.fit.packing import Bin, shortfall
from rayfleet.checks.fit.platform import PlatformLoad, optimistic_platform, pessimistic_platform
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.fit.search import fits, nodes_needed
from rayfleet.checks.fit.workload import PodSet
from rayfleet.checks.model.accessors import is_chart
from rayfleet.checks.model.amounts import ONE, figure, show
from rayfleet.checks.model.installed.pods import Installed, installation
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws.types import ADDON
from rayfleet.versions import AUTOSCALER_CHART, KARPENTER_CHART
from rayfleet.wording import listed

_SCALERS = (AUTOSCALER_CHART, KARPENTER_CHART)
_Located = tuple[Subject, Fault]
_SMALLER = "lower these requests in the charts' values or the add-ons' configuration"


def platform_faults(scope: Scope) -> dict[Subject, list[Fault]]:
    """By the release, add-on or object that each is reported on."""
    found = defaultdict(list)
    if known_pools(scope):
        for owner, fault in (*_unknown(scope), *_each_alone(scope), *_all_together(scope)):
            found[owner].append(fault)
    return found


def also_describe(layout: Layout) -> str:
    """The end of a fix, where the stack file only describes the nodes."""
    described = any(not room.pool.all_labels_known for room in layout.rooms)
    return " If the cluster has more nodes, describe them under nodePools." * described


def _unknown(scope: Scope) -> Iterator[_Located]:
    for owner, at in scope.derived(installation).unknown.items():
        message = "Its pods are not counted, since they depend on a value that is not known yet."
        yield owner, unchecked(at, message, "Preview again once that value exists.")


def _each_alone(scope: Scope) -> Iterator[_Located]:
    """The rules on pods report rayfleet's own objects, so this is for charts and add-ons."""
    members = [one for one in scope.derived(installation).members if one.owner is not one.subject]
    load, elsewhere = scope.derived(optimistic_platform), []
    for member in members:
        if member.subject.kind == kinds.DAEMON_SET:
            full = [room for room in load.nodes.rooms if member.subject in room.left_out]
            yield from [(member.owner, _daemon_fault(member, full[0]))] if full else ()
            continue
        for _, fault in pod_faults.found(member.subject, scope) or ():
            if load.has_other_nodes:
                elsewhere.append(member)
            else:
                message = f"{member.subject}: {fault.message}"
                yield member.owner, replace(fault, at=member.at, message=message)
    if elsewhere:
        names = listed((member.subject.name for member in elsewhere), 3)
        last = elsewhere[-1]
        message = f"No pool that is described can run {names}, so their room is not checked."
        fix = "Describe the cluster's other nodes under nodePools."
        yield last.owner, unchecked(last.at, message, fix)


def _daemon_fault(member: Installed, room: Room) -> Fault:
    needs = pod_requests(member.subject.body["spec"]["template"]["spec"]) | {"pods": ONE}
    name = next(name for name, amount in needs.items() if amount > room.free(name))
    return error(
        member.at,
        f"{member.subject} requests {show(name, needs[name])} on each node, and a node of "
        f"{room.pool} has at most {figure(name, room.free(name))} beside the other DaemonSets.",
        "Request less, or use larger nodes.",
    )


def _all_together(scope: Scope) -> Iterator[_Located]:
    for view in (optimistic_platform, pessimistic_platform):
        load = scope.derived(view)
        found = load.sets and (_at_maximum(load) or _at_minimum(load))
        if found:
            owner, fault = found
            if not load.nodes.optimistic:
                message = f"{fault.message} That holds by the low estimate of the nodes described."
                fault = warning(fault.at, message, fault.fix)
            yield owner, fault
            return


def _at_maximum(load: PlatformLoad) -> _Located | None:
    layout = load.layout
    if fits(layout.packing) is not False:
        return None
    short = shortfall(layout.packing)
    if short and short.resource is None and len(short.items) == 1:
        member, pods = load.members[short.items[0]], load.sets[short.items[0]]
        alone = replace(load.workload, sets=[pods])
        layout = load.nodes.layout(alone)
        message = f"The platform {why_no_room(alone, layout)}."
        fix = more_nodes(layout, "use fewer replicas") + also_describe(layout)
        return member.owner, error(member.replicas_at, message, fix)
    resource = (
        "cpu" if short is None or short.resource is None else layout.resources[short.resource]
    )
    among = short.items if short else range(len(load.sets))
    order = sorted(among, key=lambda index: -_need(load.sets[index], resource))
    member, ranked = load.members[order[0]], [load.sets[index] for index in order]
    workload = replace(load.workload, sets=ranked)
    message = f"The platform {why_no_room(workload, load.nodes.layout(workload))}."
    fix = more_nodes(layout, _SMALLER) + also_describe(layout)
    return member.owner, error(member.at, message, fix)


def _at_minimum(load: PlatformLoad) -> _Located | None:
    """No pool grows before the autoscaler runs, and a deploy waits for the add-ons first."""
    scalers = [one for one in load.members if any(is_chart(one.owner, c.name) for c in _SCALERS)]
    early = [one.owner.kind == ADDON or one in scalers for one in load.members]
    if not scalers or sum(early) == len(scalers):
        return None
    layout = load.layout
    counts = [pods.start * is_early for pods, is_early in zip(load.sets, early, strict=True)]
    pairs = zip(layout.packing.bins, layout.rooms, strict=True)
    bins = tuple(Bin(bin.room, room.pool.min_count) for bin, room in pairs)
    packing = replace(layout.packing.with_counts(counts), bins=bins)
    if fits(packing) is not False:
        return None
    reach = sorted(layout.packing.items[load.members.index(scalers[0])].bins)
    short, why = shortfall(packing), "no arrangement of them fits"
    if short and short.resource is not None:
        name = layout.resources[short.resource]
        why = f"they need {show(name, short.needed)}, and {figure(name, short.available)} is free"
    fixes = (
        f"Raise the min of {layout.rooms[b].pool} to {count}"
        for b in reach
        if (count := nodes_needed(packing, b))
    )
    return scalers[0].owner, error(
        scalers[0].at,
        "The add-ons and the autoscaler must start before any pool can grow. With the pools at "
        f"their min, {why}.",
        f"{next(fixes, 'Raise the min of the pools')}, or use larger nodes.",
    )


def _need(pods: PodSet, resource: str) -> int:
    return pods.start * (ONE if resource == "pods" else pods.requests.get(resource, 0))
