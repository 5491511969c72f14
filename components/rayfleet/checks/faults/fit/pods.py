"""Faults of a pod that no node can take."""

from collections.abc import Iterator, Sequence
from functools import reduce

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.diagnosis import Diagnosis, TaggedFault
from rayfleet.checks.faults.fit.pod_size import lacks, size_fault
from rayfleet.checks.faults.fit.wording import pod_of
from rayfleet.checks.field import Field
from rayfleet.checks.fit.cluster import Nodes, Room, optimistic_nodes, pessimistic_nodes
from rayfleet.checks.fit.workload import PodSet
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.node_matching import Obstacle
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import nearest
from rayfleet.wording import capital, listed

_Blocked = Sequence[tuple[Room, list[Obstacle]]]


@Diagnosis
def pod_faults(subject: Subject, scope: Scope) -> Iterator[TaggedFault]:
    if subject.kind == kinds.POD_GROUP or not known_pools(scope):
        return
    if subject.kind == "Pod" and subject.body["status"]["phase"].text() == "Running":
        return
    for pods in workload_of(subject, scope).sets:
        if pods.most and (doubt := no_node(pods, scope.derived(pessimistic_nodes))):
            yield no_node(pods, scope.derived(optimistic_nodes)) or doubt


def no_node(pods: PodSet, nodes: Nodes) -> TaggedFault | None:
    rooms = list(zip(nodes.rooms, nodes.obstacles(pods), strict=True))
    if any(not way and room.pool.max_count and not lacks(pods, room) for room, way in rooms):
        return None
    selected = [(room, way) for room, way in rooms if all(o.kind != "selector" for o in way)]
    if not selected:
        return "selector", _selector_fault(pods, rooms)
    suitable = [(room, way) for room, way in selected if not lacks(pods, room)]
    if blocked := [(room, way) for room, way in suitable if way]:
        return _blocked_fault(pods, blocked)
    if suitable:
        message = f"Only {listed(room.pool for room, _ in suitable)} suits {pod_of(pods)}"
        return "selector", error(pods.spec, f"{message}, and its max is 0.", "Raise its max.")
    elsewhere = [(room, way) for room, way in rooms if not lacks(pods, room)]
    if elsewhere and not nodes.optimistic:
        return "selector", _selector_fault(pods, elsewhere)
    return size_fault(pods, [room for room, _ in selected], nodes)


def _at(pods: PodSet, obstacle: Obstacle) -> Field:
    return reduce(Field.__getitem__, obstacle.path, pods.spec)


def _selector_fault(pods: PodSet, rooms: _Blocked) -> Fault:
    unmet = [[o for o in way if o.kind == "selector"] for _, way in rooms]
    closest = min(unmet, key=lambda way: (sum(o.certain for o in way), len(way)))
    at = _at(pods, closest[0])
    if not any(obstacle.certain for obstacle in closest):
        return unchecked(
            at,
            f"{capital(pod_of(pods))} has {listed((o.text for o in closest), joint=' and ')}, and "
            "the stack file does not say whether the nodes match that.",
            "Add the label to the labels of the pool whose nodes carry it.",
        )
    nowhere = [obstacle for obstacle in closest if all(obstacle in way for way in unmet)]
    culprits = nowhere or [obstacle for way in unmet for obstacle in way]
    keys = dict.fromkeys(key for obstacle in culprits for key in obstacle.keys)
    return error(
        at,
        f"No node matches {listed((o.text for o in culprits), joint=' together with ')}, so "
        f"{pod_of(pods)} stays Pending." + "".join(_values_of(key, rooms) for key in keys),
        "Select labels that the nodes have, or label a pool to match.",
    )


def _values_of(key: str, rooms: _Blocked) -> str:
    pools = [room.pool for room, _ in rooms]
    stated = {
        one.labels[key]
        for p in pools
        for one in (p.whole or p).variants or [p]
        if key in one.labels
    }
    if values := sorted(stated.union(*(pool.label_choices.get(key, ()) for pool in pools))):
        return f" Nodes have {key} = {listed(values)}."
    guess = nearest(key, {known for pool in pools for known in pool.labels})
    return f" No node has the label {key}" + (f"; the nearest is {guess}." if guess else ".")


def _blocked_fault(pods: PodSet, blocked: _Blocked) -> TaggedFault:
    room, way = min(blocked, key=lambda pair: (sum(o.certain for o in pair[1]), len(pair[1])))
    first = next((obstacle for obstacle in way if obstacle.certain), way[0])
    at, suits = _at(pods, first), f"{room.pool}, which otherwise suits it"
    if first.kind == "port":
        message = f"{capital(pod_of(pods))} needs {first.text} on {suits}."
        return "port", error(at, message, "Use another port, or no hostPort or hostNetwork.")
    taints = listed((obstacle.text for obstacle in way if obstacle.kind == "taint"), joint=" and ")
    message = f"{capital(pod_of(pods))} has no toleration for the taint {taints} of {suits}."
    fix = f"Add {{key: {first.keys[0]}, operator: Exists}} to its tolerations."
    if first.certain:
        return "taint", error(at, f"{message} No other node can take it.", fix)
    if first.keys[0] in pods.requests:
        why = "It starts only where the ExtendedResourceToleration admission plugin is on."
        return "taint", warning(at, f"{message} {why}", fix)
    fix = "Uncordon or repair the node, or add one that suits the pod."
    return "taint", warning(at, f"{message} It waits until that taint is gone.", fix)
