"""Faults of a pod that is too large for the nodes that it may use."""

from rayfleet.checks.faults.fit.diagnosis import TaggedFault
from rayfleet.checks.faults.fit.wording import pod_of, types_of
from rayfleet.checks.field import Field
from rayfleet.checks.fit.cluster import Nodes, Room
from rayfleet.checks.fit.requests import container_requests
from rayfleet.checks.fit.workload import PodSet
from rayfleet.checks.model.amounts import figure, show
from rayfleet.checks.model.nodes import Pool
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.conventions.labels import NODE_POOL_LABEL
from rayfleet.wording import capital, listed


def lacks(pods: PodSet, room: Room) -> list[str]:
    return [name for name, amount in pods.requests.items() if amount > room.free(name)]


def size_fault(pods: PodSet, rooms: list[Room], nodes: Nodes) -> TaggedFault:
    for name, amount in pods.requests.items():
        if amount and not any(room.offers(name) for room in rooms):
            return "resource", _not_offered(pods, name, rooms, nodes)
    room = min(rooms, key=lambda room: _overshoot(pods, room))
    lacking = lacks(pods, room)
    needs = " and ".join(show(name, pods.requests[name]) for name in lacking)
    at = _request_of(pods, lacking[0])
    extras = [
        pods.added_containers,
        "initContainers" * bool(pods.template["spec"]["initContainers"].raw),
    ]
    counting = f", counting {' and '.join(filter(None, extras))}" if any(extras) else ""
    has = " and ".join(_free(room, name) for name in lacking)
    message = (
        f"{capital(pod_of(pods))} requests {needs}{counting}; the closest node that it may use, "
        f"{_where(room.pool)}, has"
    )
    larger = "allow a larger type" if room.pool.whole else "add larger nodes"
    fix = f"Request at most that much and use more pods, or {larger}."
    if NODE_POOL_LABEL in room.pool.selector and not room.pool.whole:
        fix += " If its NodePool allows more types, name them under the pool's karpenter key."
    if nodes.optimistic:
        return "size", error(at, f"{message} at most {has}. A pod cannot span nodes.", fix)
    return "size", warning(at, f"{message} about {has}. It may never fit.", fix)


def _where(pool: Pool) -> str:
    if pool.whole:
        others = f" (which allows {types_of(pool)})" * bool(pool.whole.variants[1:])
        return f"a {pool.instance_type} of {pool}{others}"
    return f"{'' if pool.node_names else 'in '}{pool}"


def _overshoot(pods: PodSet, room: Room) -> float:
    return max(pods.requests[name] / (room.free(name) or 1e-9) for name in lacks(pods, room))


def _free(room: Room, name: str) -> str:
    text = show(name, room.free(name))
    if taken := room.daemons.get(name):
        offered, daemons = figure(name, room.offers(name)), listed(room.daemon_names)
        return (
            f"{text} ({offered} allocatable less {figure(name, taken)} for DaemonSets: {daemons})"
        )
    return f"{text} allocatable"


def _not_offered(pods: PodSet, name: str, rooms: list[Room], nodes: Nodes) -> Fault:
    at = _request_of(pods, name)
    asks = f"{capital(pod_of(pods))} requests {show(name, pods.requests[name])}"
    if others := [room.pool for room in nodes.rooms if room.offers(name)]:
        message = f"{asks}, but selects only {listed(room.pool for room in rooms)}, with none."
        return error(at, message, f"Point its nodeSelector or affinity at {listed(others)}.")
    if name.startswith("hugepages-") and any(room.pool.whole for room in rooms):
        message = f"{asks}. Karpenter does not know of huge pages, and launches no node for them."
        return error(at, message, "Remove the request, or declare them in a NodeOverlay.")
    offered = sorted(
        {n for room in nodes.rooms for n, a in room.allocatable.items() if a and "/" in n}
    )
    return error(
        at,
        f"{asks}, which no node offers." + (f" Nodes offer {listed(offered)}." if offered else ""),
        "Request a resource that nodes offer, or add a pool that lists this one in its resources.",
    )


def _request_of(pods: PodSet, name: str) -> Field:
    """The request's field, in the container that asks for the most."""
    spec = pods.template["spec"]
    containers: list[Field] = [*spec["containers"], *spec["initContainers"]]
    if not containers:
        return spec
    resources = max(containers, key=lambda c: container_requests(c).get(name, 0))["resources"]
    return resources["requests"][name] or resources["limits"][name] or resources
