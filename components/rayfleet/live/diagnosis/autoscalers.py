"""What Karpenter or Cluster Autoscaler does about pods that have no node."""

import re

from rayfleet.checks.field import Field
from rayfleet.checks.fit.cluster import Room
from rayfleet.checks.model.amounts import figure, read_amounts, show
from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.holders import held_by
from rayfleet.live.diagnosis.nodes import Capacity
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.diagnosis.step import Step
from rayfleet.live.observation import Observation, at, condition, event_time, holds, name_of
from rayfleet.render.bundle import Data
from rayfleet.wording import counted, listed

# Both give up on a node that has not joined by then.
_JOIN_SECONDS = 900
_STAGES = {"Launched": "being launched", "Registered": "booting", "Initialized": "getting ready"}
_NOMINATED = re.compile(r"nodeclaim/([\w.-]+)")
_AT_LIMITS = re.compile(r"(?:exceed limits|exhausted) for nodepool[^;]*?NodePool=([\w.-]+)")
_GROWTH = re.compile(r"\{(\S+) (\d+)->(\d+) \(max: (\d+)\)\}")
_NO_CAPACITY = re.compile(
    r"in backoff|filtered out all|has the required offering|resources, had a required offering"
)
_REASONS = ("Nominated", "TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp")
_WAIT = "Nothing needs to change. A GPU node takes a few minutes."
_OTHER_CAPACITY = "It keeps trying. Allow more instance types or zones, or raise the cloud's quota."


def autoscaler_news(seen: Observation, step: Step, capacity: Capacity) -> Obstacle | None:
    """From the last thing that it has said about these pods."""
    events = [
        event
        for event in seen.events_of(*step.pods)
        if (event.get("reason") in _REASONS or _is_karpenters(event))
        and seen.age(event_time(event)) < _JOIN_SECONDS
    ]
    if not events:
        return None
    reason, message = events[-1]["reason"], events[-1].get("message", "")
    if reason == "TriggeredScaleUp":
        growth = (
            f"{g} from {a} to {b} nodes, of at most {m}" for g, a, b, m in _GROWTH.findall(message)
        )
        text = f"Cluster Autoscaler is growing {listed(growth)}"
        return because(Cause.NODES_COMING, text if _GROWTH.search(message) else message, _WAIT)
    if reason == "Nominated":
        return _claims(seen, events)
    # Karpenter names each NodePool that is at its limits, even one that the pods cannot use.
    known, suited = (
        {room.pool.node_pool for room in rooms}
        for rooms in (capacity.at_most.rooms, capacity.suited(step.sets))
    )
    if limited := [name for name in _AT_LIMITS.findall(message) if name not in known - suited]:
        return _at_limits(seen, step, limited)
    # It gives one reason for each NodePool that it has tried.
    if _is_karpenters(events[-1]) and message.count("; ") + 1 < len(seen.around.node_pools):
        pools = [pool for pool in seen.around.node_pools if name_of(pool) in suited]
        if pools:
            return _passed_over(pools, capacity.suited(step.sets))
    if reason == "FailedScaleUp" or _NO_CAPACITY.search(message):
        return because(Cause.LAUNCH_FAILED, message, _OTHER_CAPACITY)
    resource, need = next(iter(step.needs.items()), ("pods", 0))
    text = f"{step.who} needs {show(resource, need)}, and the node autoscaler says: {message}"
    if "max node group size reached" in message:
        holders = held_by(seen, resource)
        fix = "It starts when room is released. Or have the pool's max raised."
        return because(Cause.POOL_AT_MAX, text + (holders and f". Held{holders}"), fix)
    return because(Cause.NO_SCALE_UP, text, "Ask for what a pool's nodes can have.")


def _passed_over(pools: list[Data], rooms: list[Room]) -> Obstacle:
    """Karpenter skips a NodePool that is not ready, or none of whose types is on offer."""
    for pool in pools:
        if (ready := condition(pool, "Ready")).get("status") == "False":
            text = f"NodePool {name_of(pool)} is not ready: {ready.get('message')}"
            return because(Cause.LAUNCH_FAILED, text, "Ask the platform's team to mend it.")
    types = listed((room.pool.instance_type for room in rooms if room.pool.node_pool), 4)
    text = (
        f"NodePool {listed(map(name_of, pools))} suits it, but Karpenter has passed it over, as it "
        f"does while the cloud has none of its types to offer: {types}"
    )
    return because(Cause.LAUNCH_FAILED, text, _OTHER_CAPACITY)


def _is_karpenters(event: Data) -> bool:
    return event.get("reason") == "FailedScheduling" and str(event.get("message")).startswith(
        "Failed to schedule pod"
    )


def _claims(seen: Observation, events: list[Data]) -> Obstacle | None:
    # Only one pod of each kind has its events read, so its siblings' claims are found by pool.
    named = {name for event in events for name in _NOMINATED.findall(event.get("message", ""))}
    pools = {name.rpartition("-")[0] for name in named}
    claims = [
        claim
        for claim in seen.around.node_claims
        if name_of(claim).rpartition("-")[0] in pools
        and not holds(claim, "Initialized")
        and not at(claim, "metadata", "deletionTimestamp")
    ]
    for claim in claims:
        launch = condition(claim, "Launched")
        if launch.get("reason") not in (None, "Launched", "AwaitingReconciliation"):
            text = f"NodeClaim {name_of(claim)}: {launch['reason']}: {launch.get('message')}"
            return because(Cause.LAUNCH_FAILED, text, _OTHER_CAPACITY)
    if not claims:
        return None
    states = listed(map(_state, claims), 4)
    text = f"Karpenter is starting {counted(len(claims), 'node')}: {states}"
    return because(Cause.NODES_COMING, text, _WAIT)


def _state(claim: Data) -> str:
    stage = next(words for kind, words in _STAGES.items() if not holds(claim, kind))
    kind = at(claim, "metadata", "labels", INSTANCE_TYPE_LABEL)
    return f"{name_of(claim)}{f' ({kind})' if kind else ''} is {stage}"


def _at_limits(seen: Observation, step: Step, names: list[str]) -> Obstacle:
    resource, need = next(iter(step.needs.items()), ("pods", 0))
    states = []
    for pool in (pool for pool in seen.around.node_pools if name_of(pool) in names):
        limits = read_amounts(Field(pool)["spec"]["limits"])
        used = read_amounts(Field(pool)["status"]["resources"])
        fullness = {
            key: (used.get(key, 0) / (n or 1), key == resource) for key, n in limits.items()
        }
        key = max(fullness, key=fullness.__getitem__, default=resource)
        has = f"{figure(key, used.get(key, 0))} of its limit of {show(key, limits.get(key, 0))}"
        states.append(f"NodePool {name_of(pool)} has {has}")
    full = listed(states, empty=f"NodePool {listed(names)} is at its limits")
    holders = held_by(seen, resource)
    return because(
        Cause.POOL_AT_MAX,
        f"{step.who} needs {show(resource, need)}; {full}, so Karpenter adds no node"
        + (holders and f". Held{holders}"),
        "It starts when room is released. Or have the pool's max raised.",
    )
