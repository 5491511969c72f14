"""Why pods that some node could take have none now."""

from rayfleet.checks.faults.fit.wording import nodes_in
from rayfleet.checks.field import Field
from rayfleet.checks.fit.cluster import Room
from rayfleet.checks.model.amounts import figure, read_amounts, show
from rayfleet.checks.model.node_matching import obstacles
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.holders import by_queue, held_by
from rayfleet.live.diagnosis.nodes import Capacity
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.diagnosis.step import Step
from rayfleet.live.diagnosis.verdicts import Verdict
from rayfleet.live.observation import Observation, at, name_of
from rayfleet.wording import counted, listed

_UNAVAILABLE = r"unschedulable|not.ready|unreachable|node\.kubernetes\.io/"
_CONSTRAINTS = {
    "anti-affinity|pod affinity|topology spread": (
        Cause.CONSTRAINT,
        "Make the affinity or the spread a preference, or start the pods that it refers to.",
    ),
    "free ports": (Cause.CONSTRAINT, "Use another hostPort, or none."),
    "[Vv]olume": (Cause.CLAIM, "Run it where its volume is, or use one that any node can mount."),
    "pod number|Too many pods": (Cause.NODES_FULL, "They hold all the pods that they may."),
    "load exceeds|usage": (Cause.NODES_FULL, "It starts when their measured load falls."),
}
_RELEASE = "It starts when enough is released."


def pools_exhausted(seen: Observation, step: Step, capacity: Capacity) -> Obstacle | None:
    """Proved from the queues' totals, so it needs no right to read nodes or others' pods."""
    for resource, need in step.needs.items():
        rooms = [room for room in capacity.at_most.rooms if room.offers(resource)]
        most, held = capacity.at_most.total(resource), sum(by_queue(seen, resource).values())
        if most is None or held + need <= most:
            continue
        asks = f"{step.who} needs {show(resource, need)}"
        supply = f"{figure(resource, held)} of the {figure(resource, most)} on {nodes_in(rooms)}"
        text = f"{asks}, and {supply} are held{held_by(seen, resource)}"
        release = f"It goes on once holders release {figure(resource, held + need - most)}."
        usable = [room for room in capacity.suited(step.sets) if room in rooms] or rooms
        room = max(usable, key=lambda room: room.offers(resource))
        more = -((most - held - need) // room.offers(resource))
        if room.pool.node_names:
            return because(Cause.NODES_FULL, text, f"{release} Or add {counted(more, 'node')}.")
        fix = f"{release} Or raise the max of {room.pool} to {room.pool.max_count + more}."
        return because(Cause.POOL_AT_MAX, text, fix)
    return None


def refused_by_nodes(step: Step, verdict: Verdict, capacity: Capacity) -> Obstacle | None:
    """For another reason than room. A scheduler also counts nodes that the pods never wanted."""
    for pattern, (cause, fix) in _CONSTRAINTS.items():
        if verdict.about(pattern):
            return because(cause, verdict.quoted(pattern), fix)
    if verdict.about(_UNAVAILABLE):
        fix = "Ask the platform's team to uncordon or repair them."
        return because(Cause.NODE_UNAVAILABLE, verdict.quoted(_UNAVAILABLE), fix)
    # Where the pools are not known, only a lack of every other reason is proof.
    rooms, is_sole = capacity.at_most.rooms, not verdict.about("Insufficient")
    ways = [(r, obstacles(pods.spec, r.pool)) for pods in step.sets for r in rooms]
    known = {o.keys[0] for _, way in ways for o in way if o.kind == "taint"}
    strange = [why for why in verdict.about("taint") if not any(key in why for key in known)]
    if strange and (is_sole or (rooms and (not known or "{" in strange[0]))):
        fix = "Add a toleration, or ask the platform's team why the nodes have that taint."
        return because(Cause.TAINT, verdict.quoted("taint"), fix)
    doubtful = [o.text for _, way in ways for o in way if o.kind == "selector" and not o.certain]
    if verdict.about("selector") and (doubtful or is_sole):
        text = verdict.quoted("selector") + (f": {listed(doubtful)}" if doubtful else "")
        return because(Cause.SELECTOR, text, "Select labels that the nodes have.")
    return None


def no_room(
    seen: Observation, step: Step, verdict: Verdict | None, capacity: Capacity
) -> Obstacle | None:
    lacking = [
        name for name in step.needs if not verdict or f"Insufficient {name}" in verdict.reasons
    ]
    if not lacking or not (capacity.at_most.rooms or seen.around.queues):
        return None
    resource = lacking[0]
    users = [pods for pods in step.sets if pods.requests.get(resource)]
    rooms = [room for room in capacity.suited(users) if room.offers(resource)]
    text = f"{step.who} needs {show(resource, step.needs[resource])}"
    if verdict:
        each = figure(resource, max(pods.requests[resource] for pods in users))
        text += f", {each} on one node, and too few of the {verdict.nodes} nodes have that free"
    elif share := _share(seen, step, resource, rooms, capacity):
        return share
    if holders := held_by(seen, resource):
        text += f". Held{holders}"
    at_max = verdict and verdict.nodes >= sum(r.pool.max_count for r in capacity.at_most.rooms)
    if growing := [] if at_max else _growing(seen, rooms, capacity):
        text += f". No node autoscaler has answered for its pods, though {listed(growing)}"
        fix = "One answers within a minute. If none does, check that one runs for this pool."
        return because(Cause.NO_SCALE_UP, text, fix)
    if not verdict:
        return None
    if pools := [room for room in rooms if not room.pool.node_names]:
        fix = f"{_RELEASE} Or use smaller pods, or raise the pool's max."
        return because(Cause.POOL_AT_MAX, f"{text}. No node can join {nodes_in(pools)}", fix)
    return because(Cause.NODES_FULL, text, f"{_RELEASE} Or use smaller pods, or add nodes.")


def _growing(seen: Observation, rooms: list[Room], capacity: Capacity) -> list[str]:
    found = []
    for room in rooms:
        pool, count = room.pool, len(capacity.nodes_of(room))
        if seen.around.nodes is None and pool.min_count < pool.max_count:
            found.append(f"{pool} may have up to {counted(pool.max_count, 'node')}")
        elif seen.around.nodes is not None and count < pool.max_count:
            found.append(f"{pool} has {count} of at most {counted(pool.max_count, 'node')}")
    return found


def _share(
    seen: Observation, step: Step, resource: str, rooms: list[Room], capacity: Capacity
) -> Obstacle | None:
    """Volcano tried no node although they have room, which leaves only its division by weight."""
    queues = {name_of(queue): queue for queue in seen.around.queues or ()}
    name = at(seen.gang, "spec", "queue")
    if name not in queues or any(at(queue, "spec", "deserved") for queue in queues.values()):
        return None
    if seen.around.nodes is None:
        present = sum(room.offers(resource) * room.pool.min_count for room in rooms)
    else:
        nodes = (Field(node) for room in rooms for node in capacity.nodes_of(room))
        present = sum(read_amounts(n["status"]["allocatable"]).get(resource, 0) for n in nodes)
    held, need = by_queue(seen, resource), step.needs[resource]
    if not rooms or need > (free := present - sum(held.values())):
        return None
    return because(
        Cause.QUEUE_SHARE,
        f"{step.who} needs {show(resource, need)}, and {figure(resource, free)} are free, but "
        f"Volcano divides them by weight among the queues that ask. Queue {name} has weight "
        f"{queues[name]['spec'].get('weight', 1)}, and holds "
        f"{figure(resource, held.get(f'queue {name}', 0))}",
        "It starts when the other queues ask for less. Or have its queue's weight raised.",
    )
